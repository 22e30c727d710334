"""ShinkaEvolve's tasks."""

from pathlib import Path

from judge.errors import BadInput
from judge.formats import evolving
from judge.formats.judges.code import Code
from judge.formats.judges.shinka import MODEL_CLIENT
from judge.formats.shinka_settings import RUNNER, hydra_files, read_settings
from judge.formats.source import Source, evaluator, require
from judge.tasks.draft import Draft
from judge.tasks.implied import Implied

NAME = "ShinkaEvolve"
EXPECTS = "evaluate.py, and initial.py or another initial.*"

_SCRIPT = "evaluate.py"
_TIMEOUT_S = 1800
"""ShinkaEvolve itself has no limit unless the job sets one."""
_RUNS = 2
"""A submission that stops the evaluator is compared with the untouched program."""


def fits(folder: Path) -> bool:
    signs = (folder / _SCRIPT).is_file(), any(folder.glob("initial.*")), (folder / RUNNER).is_file()
    return sum(signs) >= 2


def write(source: Source, draft: Draft) -> None:
    folder = source.folder
    settings = read_settings(source)
    script = require(folder / (settings.script or _SCRIPT), NAME).name
    program = settings.program or _first_program(folder)
    timeout = settings.timeout or _TIMEOUT_S
    draft.write("task.md", evolving.brief_for(program, settings.message))
    draft.copy(folder / program, f"public/{program}")
    for file in Code(folder, program, without=script).trees:
        draft.copy(file, f"public/{file.relative_to(folder)}")
    draft.copy(folder, "hidden/source", lambda name: _is_apart(source, name))
    draft.write(
        "hidden/evaluate.py",
        evaluator(
            "shinka", script=script, program=program, timeout=timeout, arguments=settings.arguments
        ),
    )
    packages = evolving.stated_packages(folder, "shinka")
    draft.manifest(
        folder.name,
        direction="maximize",
        submit=[program],
        environment={"requirements": packages},
        judge={"timeout": _RUNS * timeout + evolving.TO_START_S, "requirements": packages},
        origin={"format": NAME, "digest": source.digest, "waives": evolving.WAIVES},
    )

    judging = Code(folder, script)
    notes = settings.notes + evolving.notes_on_programs(judging, program)
    if judging.imports(MODEL_CLIENT):
        notes.append(f"It cannot be graded here: {script} asks a model through {MODEL_CLIENT}.")
        implied = []
    else:
        own = ["shinka-evolve"] if judging.imports("shinka") else []
        code = Code(folder, script, program)
        implied = evolving.implied_packages(code, own, packages is not None or bool(own))
    Implied(notes, implied).save(draft.folder)


def outside(source: Source) -> list[Path]:
    return hydra_files(source.folder)


def _first_program(folder: Path) -> str:
    names = sorted(path.name for path in folder.glob("initial.*") if path.is_file())
    if len(names) > 1:
        raise BadInput(
            f"{folder} has several first programs: {', '.join(names)}. "
            "Name one as init_program_path."
        )
    return names[0] if names else require(folder / "initial.py", NAME).name


def _is_apart(source: Source, name: str) -> bool:
    """ShinkaEvolve keeps its keys and its earlier runs in the task's folder."""
    is_a_run = any((source.folder / name).glob("*.sqlite")) and name.startswith("results")
    return name == ".env" or is_a_run or source.is_apart(name)
