"""Find a task by its path, or by the name of a bundled one."""

import os
from pathlib import Path

from judge.errors import BadInput, suggest
from judge.ledger.events import TaskRecord
from judge.tasks.manifest import MANIFEST
from judge.tasks.task import Task

_PACKAGE = Path(__file__).resolve().parents[1]
IN_WHEEL = "judge/_tasks"
"""Where an installed wheel keeps the bundled tasks, below site-packages."""
_INSTALLED = _PACKAGE.parent / IN_WHEEL
BUNDLED = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "data/tasks"


def tasks_in(folder: Path) -> list[Path]:
    """The task folders directly inside `folder`."""
    try:
        return sorted(path for path in folder.iterdir() if os.path.isfile(path / MANIFEST))
    except OSError:
        return []


def bundled() -> list[Task]:
    return [Task.load(folder) for folder in tasks_in(BUNDLED)]


def find_task(name: str | os.PathLike[str]) -> Task:
    """Load a task. A task folder at that path wins over a bundled task of the same name."""
    name = os.fspath(name)
    path = Path(os.path.expanduser(name))
    if path.name == MANIFEST:
        path = path.parent
    by_name = {folder.name: folder for folder in tasks_in(BUNDLED)}
    if name in by_name and not os.path.isfile(path / MANIFEST):
        return Task.load(by_name[name])
    if name and os.path.isdir(path):
        return Task.load(path)
    if os.path.isfile(path):
        raise BadInput(f"{name} is a file. A task is a folder that holds {MANIFEST}.")
    choices = {*by_name, *map(str, tasks_in(path.parent))}
    raise BadInput(
        f"There is no task '{name}', bundled or in {Path.cwd()}. {suggest(name, choices)}"
    )


def recorded_task(record: TaskRecord, moved_to: str | os.PathLike[str] | None = None) -> Task:
    """A run's task, as it is now."""
    if moved_to is not None:
        return find_task(moved_to)
    path = BUNDLED / Path(record.path).name if record.bundled else Path(record.path)
    if not path.is_dir():
        raise BadInput(f"The run's task is no longer at {path}. Name it with --task.")
    return Task.load(path)
