"""Choose and read an OpenEvolve example's configuration."""

import os
import re
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat, JsonValue

from judge.errors import BadInput
from judge.formats.source import Source, checked, read_data
from judge.text import read_text

NAME = "OpenEvolve"


class _Evaluation(BaseModel):
    timeout: FiniteFloat = Field(300, gt=0)
    cascade_evaluation: bool = True
    cascade_thresholds: list[FiniteFloat] = Field([0.5, 0.75], min_length=1)
    use_llm_feedback: bool = False
    evaluator_args: dict[str, JsonValue] = {}


class _Prompt(BaseModel):
    system_message: str | None = None
    template_dir: str | None = None


class _Database(BaseModel):
    feature_dimensions: list[str] = []


class Config(BaseModel):
    """The other keys steer OpenEvolve's own search, and are no part of the problem."""

    evaluator: _Evaluation = _Evaluation()
    prompt: _Prompt = _Prompt()
    database: _Database = _Database()

    def message(self, folder: Path) -> str:
        file = self.template(folder)
        if file:
            return read_text(file).strip()
        return (self.prompt.system_message or "").strip()

    def template(self, folder: Path) -> Path | None:
        """The message may name one, whose folder is given from the repository's top."""
        name = (self.prompt.system_message or "").strip()
        templates = self.prompt.template_dir
        if not templates or not re.fullmatch(r"[\w.-]+", name):
            return None
        places = (at / templates / f"{name}.txt" for at in (folder, *folder.parents))
        return next(filter(os.path.isfile, places), None)


def configurations(source: Source) -> list[Path]:
    """Those of the example's own folder that it may mean, the likeliest first."""
    if source.path.suffix in (".yaml", ".yml") and source.path.is_file():
        return [source.path]
    found = sorted(source.folder.glob("config*.y*ml"), key=_place)
    return [path for path in found if path.stem == "config"] or found


def variants(folder: Path) -> list[Path]:
    """Those of configs/, where each is a problem of its own."""
    return sorted(folder.glob("configs/*.y*ml"), key=_place)


def read_config(file: Path) -> Config:
    config = checked(Config, read_data(file) or {}, file, NAME)
    if config.evaluator.use_llm_feedback:
        raise BadInput(f"{file}: EnvLab does not support {NAME}'s evaluator.use_llm_feedback.")
    return config


def _place(file: Path) -> tuple[str, str]:
    """Phase 2 comes before phase 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), file.stem), file.suffix
