"""The tasks in a folder, whatever their formats and however deep they lie."""

import os
from collections.abc import Iterator
from pathlib import Path

from judge.formats import sforge
from judge.formats.readers import READERS
from judge.formats.source import is_apart
from judge.tasks.manifest import MANIFEST

_SIGNS_OF_A_TASK = (MANIFEST, "hidden/evaluate.py", "instruction.md")
"""With one of these, a folder that fits no format is a broken task, and must not be passed over."""


def tasks_below(suite: Path) -> list[Path]:
    """In order. Nothing within a task is another one. Raises OSError."""
    return list(_found_in(suite, set()))


def _found_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    if sforge.fits(folder) and not (folder / MANIFEST).exists():
        yield from sorted(folder.glob("*.json"))
    elif _is_a_task(folder):
        yield folder
    else:
        for inner in sorted(folder.iterdir()):
            if os.path.isdir(inner) and not _is_passed_over(inner):
                yield from _found_in(inner, seen)


def _is_a_task(folder: Path) -> bool:
    if not os.access(folder, os.R_OK | os.X_OK):
        return True  # Reading it will say what is wrong.
    has_a_sign = any(os.path.lexists(folder / name) for name in _SIGNS_OF_A_TASK)
    return has_a_sign or any(reader.fits(folder) for reader in READERS)


def _is_passed_over(folder: Path) -> bool:
    is_clutter = folder.name.startswith(".") or folder.name in ("node_modules", "__MACOSX")
    return is_clutter or is_apart(folder)
