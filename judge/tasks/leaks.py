"""Look for hidden content among the files that a session sees."""

from collections.abc import Iterator
from pathlib import Path

from judge.tasks.task import BRIEF, Task, file_digest
from judge.units import MB

_SMALLEST = 2
_LARGEST_BY_LINE = 32 * MB
_FEWEST_LINES = 10
_SHARE = 0.9


def find_leaks(task: Task) -> Iterator[str]:
    """Describe each hidden file that has a public copy, whole or in nearly all of its lines.

    This catches slips. It cannot see labels that were reformatted or merged into another table.
    """
    shown = {BRIEF: task.path / BRIEF} | _files(task, "public") | _files(task, "data")
    for name, secret in (_files(task, "hidden") | _files(task, "solution")).items():
        twin = task.public / name.partition("/")[2] if task.public else None
        lines = _lines(secret)
        for public_name, public in shown.items():
            # A reference solution is usually the starter files, with some of them edited.
            if name.startswith("solution/") and public == twin:
                continue
            if _same(secret, public):
                yield f"{public_name} is a copy of {name}"
            elif len(lines) >= _FEWEST_LINES and len(lines & _lines(public)) >= _SHARE * len(lines):
                yield f"{public_name} holds the lines of {name}"


def _files(task: Task, part: str) -> dict[str, Path]:
    return {f"{part}/{name}": path for name, path in task.files(part).items()}


def _same(one: Path, other: Path) -> bool:
    size = one.stat().st_size
    return _SMALLEST <= size == other.stat().st_size and file_digest(one) == file_digest(other)


def _lines(path: Path) -> set[bytes]:
    if path.stat().st_size > _LARGEST_BY_LINE:
        return set()
    return {line.strip() for line in path.read_bytes().splitlines()} - {b""}
