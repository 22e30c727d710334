"""Lay out a session's starting files."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from envkernel.sandbox.site import copy_files
from judge.files import Refused, walk
from judge.tasks.task import BRIEF, Task


def furnish(workspace: Path, task: Task, starting_files: Path | None, prompt: str = "") -> None:
    """Make the workspace, whole. One that exists has been an agent's, and is left alone."""
    workspace.parent.mkdir(parents=True, exist_ok=True)
    if os.geteuid() == 0:
        # What root's sandbox writes belongs to root, setuid programs included. Keep others out.
        workspace.parent.chmod(0o700)
    if workspace.exists():
        return
    draft = workspace.with_name(f".{workspace.name}")
    shutil.rmtree(draft, ignore_errors=True)
    copy_files(task.files("public"), draft)
    if starting_files:
        _copy_plain_files(starting_files, draft)
    _replace(draft / BRIEF, task.brief)
    if prompt:
        _replace(draft / "stage.md", prompt)
    draft.rename(workspace)


def _replace(path: Path, text: str) -> None:
    shutil.rmtree(path, ignore_errors=True)  # An earlier session may have made it a folder.
    path.write_text(text, encoding="utf-8", errors="replace")


def _copy_plain_files(source: Path, target: Path) -> None:
    """The source may be an earlier workspace, so links and special files are left out."""
    for entry in walk(source):
        copy = target / entry.path
        if copy.exists() and copy.is_dir() != entry.is_folder:  # A public file, of another kind.
            shutil.rmtree(copy) if copy.is_dir() else copy.unlink()
        if entry.is_folder:
            copy.mkdir(exist_ok=True)
            continue
        with suppress(Refused), entry.open() as reading, copy.open("wb") as writing:
            shutil.copyfileobj(reading, writing)
            if entry.executable:
                copy.chmod(0o755)
