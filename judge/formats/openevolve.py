"""OpenEvolve's examples."""

import re
from pathlib import Path

from pydantic import BaseModel, Field, JsonValue

from judge.errors import BadInput
from judge.formats.source import Source, checked, evaluator, read_data, require
from judge.tasks.draft import Draft
from judge.tasks.requirements import read_requirements
from judge.text import read_text

NAME = "OpenEvolve"
EXPECTS = "initial_program.py, evaluator.py and config.yaml"

_STAGES = 3
_TO_START_S = 10
_HOW_TO_SUBMIT = """\
Improve `{program}`, and run `lab submit`. Higher scores are better. If it has the marks \
EVOLVE-BLOCK-START and EVOLVE-BLOCK-END, what lies between them is yours to change.
"""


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


class _Config(BaseModel):
    """The other keys steer OpenEvolve's own search, and are no part of the problem."""

    evaluator: _Evaluation = _Evaluation()
    prompt: _Prompt = _Prompt()
    database: _Database = _Database()


def fits(folder: Path) -> bool:
    return (folder / "evaluator.py").is_file() or any(folder.glob("initial_program.*"))


def write(source: Source, draft: Draft) -> None:
    folder = source.folder
    require(folder / "evaluator.py", NAME)
    programs = sorted(folder.glob("initial_program.*"), key=lambda path: path.suffix != ".py")
    program = require(programs[0] if programs else folder / "initial_program.py", NAME)
    config = _config(source)
    brief = _brief(config.prompt, folder)
    draft.write("task.md", f"{brief}\n\n{_HOW_TO_SUBMIT.format(program=program.name)}".lstrip())
    draft.copy(program, f"public/{program.name}")
    for module in re.findall(r"(?m)^\s*(?:from|import) (\w+)", read_text(program)):
        if module != "evaluator" and (folder / f"{module}.py").is_file():
            draft.copy(folder / f"{module}.py", f"public/{module}.py")
    draft.copy(folder, "hidden/source", source.is_apart)
    settings = config.evaluator
    judging = evaluator(
        "openevolve",
        program=program.name,
        thresholds=settings.cascade_thresholds if settings.cascade_evaluation else None,
        timeout=settings.timeout,
        arguments=settings.evaluator_args,
        features=config.database.feature_dimensions,
    )
    draft.write("hidden/evaluate.py", judging)
    packages = _packages(folder / "requirements.txt")
    draft.manifest(
        folder.name,
        direction="maximize",
        submit=[program.name],
        environment={"requirements": packages},
        judge={"timeout": _STAGES * settings.timeout + _TO_START_S, "requirements": packages},
        origin={
            "format": NAME,
            "digest": source.digest,
            "waives": ["isolation", "score-channel", "validity"],
        },
    )


def _brief(prompt: _Prompt, folder: Path) -> str:
    """The message may be the name of a template. Its folder is given from the repository's top."""
    text = (prompt.system_message or "").strip()
    if prompt.template_dir and re.fullmatch(r"[\w.-]+", text):
        places = (at / prompt.template_dir / f"{text}.txt" for at in (folder, *folder.parents))
        return next((read_text(path).strip() for path in places if path.is_file()), text)
    return text


def _packages(file: Path) -> list[str] | None:
    """Examples often name OpenEvolve's own checkout, of which they need only numpy."""
    if not file.is_file():
        return None
    lines = list(read_requirements(file))
    local = [
        each.local for each in lines if each.local and not (each.local / "openevolve").is_dir()
    ]
    if local:
        raise BadInput(f"{file} names {local[0]}. EnvLab supports only an index's packages there.")
    return [*(each.text for each in lines if not each.local), "numpy"]


def _config(source: Source) -> _Config:
    found = sorted(source.folder.glob("config*.y*ml"))
    usual = [path for path in found if path.stem == "config"]
    files = [source.path] if source.path.suffix in (".yaml", ".yml") else usual or found
    if len(files) > 1:
        names = ", ".join(path.name for path in files)
        raise BadInput(f"{source.folder} has several configurations. Name one as the task: {names}")
    config = checked(_Config, read_data(files[0]) or {}, files[0], NAME) if files else _Config()
    if config.evaluator.use_llm_feedback:
        raise BadInput(f"{files[0]}: EnvLab does not support {NAME}'s evaluator.use_llm_feedback.")
    return config
