"""What a reader works from, and the contract of a reader."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from judge.errors import BadInput, suggest
from judge.ledger.home import Home
from judge.tasks.digests import folder_digest, listing
from judge.tasks.draft import Draft
from judge.tasks.task import Task
from judge.text import read_text
from judge.validation import explain, key_of
from judge.verdict import Verdict

M = TypeVar("M", bound=BaseModel)

_LEFT_BY_TOOLS = (".git", "openevolve_output")


@dataclass(frozen=True)
class Source:
    path: Path
    """As the user named it: the folder, or a file in it."""
    digest: str
    ask: Callable[[Task], Verdict]
    """Grades a task's public files, in a sandbox."""

    @property
    def folder(self) -> Path:
        return folder_of(self.path)

    def is_apart(self, name: str) -> bool:
        return is_apart(self.folder / name)


def digest_of(folder: Path) -> str:
    """A link in a build context may lead somewhere only within the image."""

    def is_left_out(name: str) -> bool:
        return is_apart(folder / name) or not (folder / name).exists()

    in_context = folder / "environment"
    own = listing(
        folder, lambda name: name == in_context.name or is_left_out(name), follow_links=True
    )
    context = folder_digest(in_context, listing(in_context)) if in_context.is_dir() else ""
    return hashlib.sha256((folder_digest(folder, own) + context).encode()).hexdigest()


@dataclass(frozen=True)
class Reader:
    name: str
    expects: str
    """Its files, for a folder that fits no format."""
    fits: Callable[[Path], bool]
    """Whether the folder is meant to be in this format, even if something is missing."""
    write: Callable[[Source, Draft], None]
    """Raises BadInput, naming whatever it cannot honour."""
    digest: Callable[[Path], str] = digest_of
    """Of the task's folder, for `Source.digest`. Raises BadInput."""
    outside: Callable[[Source], list[Path]] = lambda _: []
    """What `write` reads beyond that. The task is written again when either of the two changes."""


class Known(BaseModel):
    """A table of which every key must be understood, so that none is silently ignored."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def folder_of(path: Path) -> Path:
    if path.is_dir():
        return path
    if path.parent.name == "configs" and (path.parent.parent / "evaluator.py").is_file():
        return path.parent.parent  # One of an OpenEvolve example's configurations.
    return path.parent


def is_apart(path: Path) -> bool:
    """Whether it only happens to lie in a task's folder."""
    signs = Home(path).marker, path / "pyvenv.cfg"
    return path.name in _LEFT_BY_TOOLS or any(map(os.path.exists, signs))


def checked(kind: type[M], data: object, file: Path, tool: str) -> M:
    try:
        return kind.model_validate(data)
    except ValidationError as invalid:
        problems = [_explain(kind, error, tool) for error in invalid.errors()]
    raise BadInput("\n".join(f"{file}: {problem}" for problem in problems))


def read_data(file: Path) -> Any:
    """JSON or YAML."""
    try:
        return (json.loads if file.suffix == ".json" else yaml.safe_load)(read_text(file))
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{file}: not valid {file.suffix[1:].upper()}: {error}") from None


def require(path: Path, tool: str) -> Path:
    if not path.exists():
        raise BadInput(f"{path} is missing, and a task of {tool} needs it.")
    return path


def evaluator(module: str, **settings: object) -> str:
    """The text of hidden/evaluate.py."""
    arguments = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    heading = f"from judge.formats.judges.{module} import Evaluator"
    return f"{heading}\n\nevaluate = Evaluator({arguments})\n"


def _explain(kind: Any, error: ErrorDetails, tool: str) -> str:
    if error["type"] != "extra_forbidden":
        return explain(error)
    *tables, last = map(str, error["loc"])
    for table in tables:
        field = getattr(kind, "model_fields", {}).get(table)
        kind = field.annotation if field else None
    known = suggest(last, kind.model_fields) if hasattr(kind, "model_fields") else ""
    return f"EnvLab does not support {tool}'s '{key_of(error)}'. {known}".strip()
