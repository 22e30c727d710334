"""Join a base's Dockerfile and a task's into one, in which the base is the first stages.

One build then makes both, and the engine's layer cache shares the base between tasks.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from judge.dockerfiles.instructions import Instruction, has_another_escape, instructions_in
from judge.dockerfiles.mounts import without_mounts
from judge.errors import BadInput
from judge.text import read_text

_ARGUMENT = "BASE_IMAGE"
_BASE = "envlab-base"
_NAMES_A_STAGE = re.compile(r"(?<=[-,=]from=)[^\s,]+")
_IS_NO_FILE = re.compile(r"\w+://|git@|<<")


@dataclass(frozen=True)
class _Dockerfile:
    globals: dict[str, str]
    """The arguments before the first FROM: each as it is written, by its name."""
    body: list[Instruction]

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_text(path)
        if has_another_escape(text):
            raise BadInput(f"{path}: EnvLab does not support `# escape=` beside a base.")
        body = list(without_mounts(instructions_in(text), path))
        arguments = {}
        while body and body[0].word == "ARG":
            written = body.pop(0).arguments
            arguments[written.partition("=")[0]] = written
        if not body or body[0].word != "FROM" or not body[0].arguments:
            raise BadInput(f"{path} must begin with FROM, after any ARG.")
        return cls(arguments, body)

    @property
    def stages(self) -> list[Instruction]:
        return [each for each in self.body if each.word == "FROM"]


def joined(base_file: Path, base_folder: str, task_file: Path) -> str:
    """`base_folder` is where the base's files lie in the task's context. Raises BadInput."""
    base = _Dockerfile.read(base_file)
    task = _Dockerfile.read(task_file)
    for name, written in task.globals.items():
        if base.globals.get(name, written) != written and name != _ARGUMENT:
            raise BadInput(f"{task_file} and {base_file} give ARG {name} different values.")
    if _ARGUMENT in base.globals:
        raise BadInput(f"{base_file}: EnvLab does not support ARG {_ARGUMENT} in a base.")
    arguments = base.globals | task.globals | {_ARGUMENT: f"{_ARGUMENT}={_BASE}"}
    shifted = {str(n): str(n + len(base.stages)) for n in range(len(task.stages))}
    lines = [f"ARG {written}\n" for written in arguments.values()]
    lines += map(str, _as_first_stages(base, base_folder))
    lines += [str(_with_stages(each, shifted)) for each in task.body]
    return "".join(lines)


def _as_first_stages(base: _Dockerfile, folder: str) -> Iterator[Instruction]:
    """Its stages get names that the task's cannot have."""
    names = [f"{_BASE}-{number}" for number in range(1, len(base.stages))] + [_BASE]
    renamed: dict[str, str] = {}
    for each in base.body:
        if each.word == "FROM":
            parent, *rest = each.arguments.split() or [""]
            name = names.pop(0)
            parent = renamed.get(parent.lower(), parent)
            yield replace(each, arguments=f"{parent} AS {name}")
            if rest:
                renamed[rest[-1].lower()] = name
        elif each.word in ("COPY", "ADD") and "--from=" not in " ".join(each.options):
            yield replace(each, arguments=_moved(each, folder))
        else:
            yield _with_stages(each, renamed)


def _moved(copying: Instruction, folder: str) -> str:
    """The arguments of a COPY or an ADD, with its sources in `folder`."""

    def moved(words: list[str]) -> list[str]:
        sources = [word if _IS_NO_FILE.match(word) else f"{folder}/{word}" for word in words[:-1]]
        return sources + words[-1:]

    try:
        words = json.loads(copying.arguments)
    except ValueError:
        words = None
    if isinstance(words, list):
        return json.dumps(moved(list(map(str, words))), ensure_ascii=False)
    return " ".join(moved(copying.arguments.split()))


def _with_stages(instruction: Instruction, renamed: dict[str, str]) -> Instruction:
    def rename(option: str) -> str:
        return _NAMES_A_STAGE.sub(lambda it: renamed.get(it[0].lower(), it[0]), option)

    return replace(instruction, options=tuple(map(rename, instruction.options)))
