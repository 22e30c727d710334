"""The three kinds of sandbox that a task has, and what each may see."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from envkernel.sandbox.base import DATA, HIDDEN, Backend, Limits, Sandbox, SandboxSpec
from judge.ledger.home import Home
from judge.tasks.catalog import tasks_in
from judge.tasks.manifest import Resources
from judge.tasks.task import Task


class Site:
    """Starts sandboxes for one task. Only a judge's has the hidden files."""

    def __init__(self, task: Task, backend: Backend, home: Home, scratch: Path) -> None:
        self.task = task
        self._backend = backend
        self._public = {DATA: task.data} if task.data else {}
        self._hide = [home.path, scratch, task.path, task.hidden, *tasks_in(task.path.parent)]
        self._hide += [folder for folder in home.path.parents if Home(folder).marker.exists()]
        self._hide += [task.solution] if task.solution else []
        # A copy, so that editing the task cannot change the judge of a run that is under way.
        self._hidden = scratch / "hidden"
        copy_files(task.files("hidden"), self._hidden)

    async def session(
        self, workspace: Path, home: Path, env: Mapping[str, str], mounts: Mapping[str, Path]
    ) -> Sandbox:
        limits = limits_of(self.task.manifest.environment)
        spec = SandboxSpec(limits, workspace, {**self._public, **mounts}, self._hide, env, home)
        return await self._backend.start(spec)

    async def judge(self) -> Sandbox:
        mounts = self._public | {HIDDEN: self._hidden}
        limits = limits_of(self.task.manifest.judge)
        return await self._backend.start(SandboxSpec(limits, None, mounts, self._hide))

    async def candidate(self) -> Sandbox:
        limits = limits_of(self.task.manifest.environment)
        return await self._backend.start(SandboxSpec(limits, None, self._public, self._hide))


def limits_of(resources: Resources) -> Limits:
    return Limits(resources.memory, resources.disk, resources.processes)


def copy_files(files: dict[str, Path], folder: Path) -> None:
    """Copy a task's files. The copies are writable, and keep only whether they are executable."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        if source.stat().st_mode & 0o100:
            target.chmod(0o755)
