"""Lay out a session's starting files."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from envkernel.sandbox.task_sandboxes import copy_files
from judge.files import Entry, Refused, walk
from judge.tasks.task import BRIEF, Task


def create_workspace(
    workspace: Path,
    task: Task,
    starting_files: Path | None,
    prompt: str = "",
    inherited: bool = False,
    scripts: Mapping[str, str] = {},
) -> list[str]:
    """Make the workspace, whole. One that exists has been an agent's, and is left alone.

    Of files that are `inherited` from another session, those that cannot be copied or exceed
    the disk limit are left out, and returned.
    """
    workspace.parent.mkdir(parents=True, exist_ok=True)
    if os.geteuid() == 0 or task.manifest.environment.writable:
        # What root's sandbox writes belongs to root, setuid programs included. Keep others out.
        workspace.parent.chmod(0o700)
    if workspace.exists():
        return []
    draft = workspace.with_name(f".{workspace.name}")
    shutil.rmtree(draft, ignore_errors=True)
    copy_files(task.files("public"), draft)
    left_out = []
    if starting_files and inherited:
        left_out = _inherit(starting_files, draft, task.manifest.environment.disk)
    elif starting_files:
        for entry in walk(starting_files):
            _copy(entry, draft)
    _replace(draft / BRIEF, task.brief)
    if prompt:
        _replace(draft / "stage.md", prompt)
    for name, text in scripts.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        _replace(draft / name, text)
        (draft / name).chmod(0o755)
    draft.rename(workspace)
    return left_out


def _replace(path: Path, text: str) -> None:
    shutil.rmtree(path, ignore_errors=True)  # An earlier session may have made it a folder.
    path.write_text(text, encoding="utf-8", errors="replace")


def _inherit(source: Path, target: Path, room: int) -> list[str]:
    """By length, because a copy fills the holes of a sparse file."""
    left_out = []
    try:
        for entry in walk(source):
            with suppress(OSError):
                size = entry.stat.st_size if entry.is_file else 0
                if size <= room:
                    _copy(entry, target)
                    room -= size
                    continue
            left_out.append(entry.path)
    except OSError:
        left_out.append(".")
    return left_out


def _copy(entry: Entry, target: Path) -> None:
    """The source may be an earlier workspace, so links and special files are left out."""
    copy = target / entry.path
    if copy.exists() and copy.is_dir() != entry.is_folder:  # A public file, of another kind.
        if copy.is_dir():
            shutil.rmtree(copy)
        else:
            copy.unlink()
    if entry.is_folder:
        copy.mkdir(exist_ok=True)
        return
    with suppress(Refused), entry.open() as reading, copy.open("wb") as writing:
        shutil.copyfileobj(reading, writing)
        if entry.executable:
            copy.chmod(0o755)
