"""The tasks in a folder, whatever their formats and however deep they lie."""

import os
from pathlib import Path

from judge.formats import sforge
from judge.formats.readers import READERS
from judge.formats.source import is_apart
from judge.tasks.manifest import MANIFEST

_MANIFESTS = (MANIFEST, "task.toml")
_SIGNS_OF_A_TASK = ("task.md", "hidden/evaluate.py", "instruction.md")
"""With one of these, a folder that fits no format is a broken task, and must not be passed over."""


def tasks_below(suite: Path) -> list[Path]:
    """In order. Nothing within a task is another one. Raises OSError."""
    return _found_in(suite, set())


def _found_in(folder: Path, seen: set[Path]) -> list[Path]:
    if (real := Path(os.path.realpath(folder))) in seen:
        return []
    seen.add(real)
    if _has_a_manifest(folder) or not os.access(folder, os.R_OK | os.X_OK):
        return [folder]  # If it cannot be opened, reading it will say why.
    if sforge.fits(folder):
        return sorted(folder.glob("*.json")) or [folder]
    found = []
    for inner in sorted(folder.iterdir()):
        is_a_broken_link = inner.is_symlink() and not os.path.exists(inner)
        if (os.path.isdir(inner) or is_a_broken_link) and not _is_passed_over(inner):
            found += _found_in(inner, seen)
    # One stray file must not make a task of a folder that holds the tasks.
    return (
        [folder] if _looks_like_a_task(folder) and not any(map(_has_a_manifest, found)) else found
    )


def _has_a_manifest(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in _MANIFESTS)


def _looks_like_a_task(folder: Path) -> bool:
    has_a_sign = any(os.path.lexists(folder / name) for name in _SIGNS_OF_A_TASK)
    return has_a_sign or any(reader.fits(folder) for reader in READERS)


def _is_passed_over(folder: Path) -> bool:
    is_clutter = folder.name.startswith(".") or folder.name in ("node_modules", "__MACOSX")
    return is_clutter or is_apart(folder)
