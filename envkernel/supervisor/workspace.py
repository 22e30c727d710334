"""Lay out a session's starting files."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from envkernel.sandbox.site import copy_files
from judge.files import Refused, walk
from judge.tasks.task import BRIEF, Task


def make_room(workspace: Path) -> None:
    workspace.mkdir(parents=True)
    if os.geteuid() == 0:
        # What root's sandbox writes belongs to root, setuid programs included. Keep others out.
        workspace.parent.chmod(0o700)


def furnish(workspace: Path, task: Task, starting_files: Path | None) -> None:
    """Call this before any sandbox has had the workspace: it trusts what is there."""
    copy_files(task.files("public"), workspace)
    if starting_files:
        _copy_plain_files(starting_files, workspace)
    (workspace / BRIEF).write_text(task.brief, encoding="utf-8")


def _copy_plain_files(source: Path, target: Path) -> None:
    """The source may be an earlier workspace, so links and special files are left out."""
    for entry in walk(source):
        copy = target / entry.path
        if entry.is_folder:
            copy.mkdir(exist_ok=True)
            continue
        with suppress(Refused), entry.open() as reading, copy.open("wb") as writing:
            shutil.copyfileobj(reading, writing)
            if entry.executable:
                copy.chmod(0o755)
