"""Choose and read an OpenEvolve example's configuration."""

import re
from pathlib import Path

from pydantic import BaseModel, Field, JsonValue

from judge.errors import BadInput
from judge.formats.source import Source, checked, read_data
from judge.text import read_text

NAME = "OpenEvolve"


class _Evaluation(BaseModel):
    timeout: float = Field(300, gt=0)
    cascade_evaluation: bool = True
    cascade_thresholds: list[float] = Field([0.5, 0.75], min_length=1)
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
        """It may be the name of a template, whose folder is given from the repository's top."""
        text = (self.prompt.system_message or "").strip()
        templates = self.prompt.template_dir
        if templates and re.fullmatch(r"[\w.-]+", text):
            places = (at / templates / f"{text}.txt" for at in (folder, *folder.parents))
            return next((read_text(path).strip() for path in places if path.is_file()), text)
        return text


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
