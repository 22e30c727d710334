"""Verdicts that need more than one copy of a container: a live one, or a separate verifier."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from envkernel.sandbox.base import File, Sandbox
from envkernel.sandbox.controls import controls_of
from envkernel.sandbox.streams import in_shell
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from judge.errors import LabError
from judge.tasks.container import Container


async def collect(sandbox: Sandbox, container: Container) -> None:
    """Run the commands that come before the tests. They may fail."""
    for each in container.collect:
        with suppress(TimeoutError):
            async with asyncio.timeout(each.timeout):
                argv = in_shell(each.command)
                await controls_of(sandbox).run_as(each.user, argv, service=each.service)


async def pack_artifacts(sandbox: Sandbox, sandboxes: TaskSandboxes, layer: Path) -> None:
    """Write all that a separate verifier gets of a session, and end the sandbox."""
    manifest = sandboxes.task.manifest
    assert manifest.container.separate
    await collect(sandbox, manifest.container)
    artifacts = manifest.container.separate.artifacts
    await controls_of(sandbox).pack(artifacts, layer, manifest.judge.max_submission)
    await sandbox.kill()


def folders_to_lend(hidden: Path, lend: Mapping[str, str | None]) -> dict[str, Path | None]:
    """Raises LabError."""
    folders: dict[str, Path | None] = {}
    for target, name in lend.items():
        folders[target] = folder = (hidden / name).resolve() if name else None
        if folder and not (folder.is_dir() and folder.is_relative_to(hidden)):
            raise LabError(f"`lend` names {name}, which is not a folder of hidden/.")
    return folders


def files_in(root: Path) -> dict[str, File]:
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(at.relative_to(root)): File(at, os.access(at, os.X_OK)) for at in files}
