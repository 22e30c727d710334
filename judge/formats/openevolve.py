"""OpenEvolve's examples."""

import ast
import re
from pathlib import Path

from judge.formats import evolving, shinka
from judge.formats.judges.code import Code
from judge.formats.openevolve_config import NAME as NAME
from judge.formats.openevolve_config import Config, configurations, read_config, variants
from judge.formats.openevolve_program import USUAL, as_one_text, find_program
from judge.formats.source import Source, evaluator, require
from judge.tasks.draft import Draft
from judge.tasks.implied import Implied
from judge.text import read_text

EXPECTS = "initial_program.py, evaluator.py and config.yaml"

_EVALUATOR = "evaluator.py"
_STAGES = 3
_OWN_PACKAGES = ("dacite", "flask", "numpy", "pyyaml", "tqdm")
_NO_PROBLEM = "It has no prompt.system_message, so the brief does not say what the problem is."
_HAS_KEYS = "Submitted code can read the folder's .env. If that holds keys, move it elsewhere."


def fits(folder: Path) -> bool:
    if any(folder.glob(f"{USUAL}.*")):
        return True
    if not (folder / _EVALUATOR).is_file() or shinka.fits(folder):
        return False
    is_a_package = (folder / "__init__.py").is_file()  # As OpenEvolve's own source is.
    return not is_a_package or any(folder.glob("config*.y*ml"))


def write(source: Source, draft: Draft) -> None:
    folder = source.folder
    require(folder / _EVALUATOR, NAME)
    first = find_program(folder) or require(folder / f"{USUAL}.py", NAME)
    judging = Code(folder, _EVALUATOR)
    draft.copy(folder, "hidden/source", source.is_apart)
    program = _write_program(first, judging, draft)

    files = _configurations(source, first)
    config = read_config(files[0]) if files else Config()
    variant = files[0].stem if files and files[0].parent != folder else None
    message = config.message(folder)
    draft.write("task.md", evolving.brief_for(program, message))
    draft.write("hidden/evaluate.py", _evaluator(program, config, variant))

    packages = evolving.stated_packages(folder, "openevolve")
    draft.manifest(
        f"{folder.name}-{variant}" if variant else folder.name,
        direction="maximize",
        submit=[program],
        environment={"requirements": packages},
        judge={
            "timeout": _STAGES * config.evaluator.timeout + evolving.TO_START_S,
            "requirements": packages,
        },
        origin={"format": NAME, "digest": source.digest, "waives": evolving.WAIVES},
    )

    notes = _notes_on_choices(folder, first, files)
    if message in ("", "system_message"):  # The latter names OpenEvolve's generic template.
        notes.append(_NO_PROBLEM)
    if (folder / ".env").is_file():
        notes.append(_HAS_KEYS)
    notes += _notes_on_the_score(judging, config)
    notes += evolving.notes_on_programs(judging, program)
    code = Code(folder, _EVALUATOR, program)
    own = list(_OWN_PACKAGES)
    if code.imports("openai"):  # It is slow to install, and of little use without a network.
        own.append("openai")
    implied = evolving.implied_packages(code, own, packages is not None)
    Implied(notes, implied).save(draft.folder)


def outside(source: Source) -> list[Path]:
    """The template that holds the brief may lie anywhere in the repository."""
    first = find_program(source.folder)
    files = _configurations(source, first) if first else []
    if not files:
        return []
    template = read_config(files[0]).template(source.folder)
    return [template] if template else []


def _configurations(source: Source, first: Path) -> list[Path]:
    files = configurations(source)
    if files or first.name.startswith(f"{USUAL}."):
        return files
    return variants(source.folder)


def _write_program(first: Path, judging: Code, draft: Draft) -> str:
    """With the modules that it imports. Returns its name."""
    if first.is_dir():
        name = f"{USUAL}.txt"
        text = as_one_text(first, judging)
        draft.write(f"public/{name}", text)
        draft.write(f"hidden/source/{name}", text)
        return name
    draft.copy(first, f"public/{first.name}")
    for module in re.findall(r"(?m)^\s*(?:from|import) (\w+)", read_text(first)):
        file = first.with_name(f"{module}.py")
        if file.name != _EVALUATOR and file.is_file():
            draft.copy(file, f"public/{file.name}")
    return first.name


def _evaluator(program: str, config: Config, variant: str | None) -> str:
    settings = config.evaluator
    return evaluator(
        "openevolve",
        program=program,
        thresholds=settings.cascade_thresholds if settings.cascade_evaluation else None,
        timeout=settings.timeout,
        arguments=settings.evaluator_args,
        features=config.database.feature_dimensions,
        **({"variant": variant} if variant else {}),
    )


def _notes_on_choices(folder: Path, first: Path, files: list[Path]) -> list[str]:
    notes = []
    if first.is_dir():
        notes.append(f"The files of {first.name}/ are joined into {USUAL}.txt, as it expects.")
    elif not first.name.startswith(f"{USUAL}."):
        notes.append(f"{first.name} is taken as the first program.")
    names = [str(file.relative_to(folder)) for file in files or variants(folder)]
    if len(files) > 1:
        notes.append(
            f"Of its configurations, {names[0]} is used. "
            f"For another, name its file as the task: {', '.join(names[1:])}."
        )
    elif names and not files:
        notes.append(f"No configuration is used. Name one as the task: {', '.join(names)}.")
    return notes


def _notes_on_the_score(judging: Code, config: Config) -> list[str]:
    keywords = {node.arg for node in judging.nodes() if isinstance(node, ast.keyword)}
    if "combined_score" in keywords.union(judging.texts()):
        return []
    left_out = config.database.feature_dimensions
    names = [name for name in _returned_names(judging) if name not in left_out]
    if len(names) == 1:
        return []
    which = f" ({', '.join(names)})" if names else ""
    return [
        f"Its evaluator returns no combined_score, so the score is the mean of its metrics{which}, "
        "as in OpenEvolve. A higher value counts as better for each, even for a time or a cost."
    ]


def _returned_names(judging: Code) -> list[str]:
    """The keys of the dictionaries that its stages return, as far as the code shows them.

    Those that report a failure are left out.
    """
    names: dict[str, None] = {}
    for function in judging.nodes():
        if isinstance(function, ast.FunctionDef) and function.name.startswith("evaluate"):
            for node in ast.walk(function):
                match node:
                    case ast.Return(ast.Dict(keys)) | ast.keyword("metrics", ast.Dict(keys)):
                        found = [str(key.value) for key in keys if isinstance(key, ast.Constant)]
                        if "error" not in found:
                            names |= dict.fromkeys(found)
    return list(names)
