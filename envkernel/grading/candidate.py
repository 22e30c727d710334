"""`submission.run`: submitted code in a fresh sandbox of its own, timed from outside."""

import asyncio
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Field

from envkernel.sandbox import streams
from envkernel.sandbox.base import ENDS_WITH_IT, BadLayer, File, Gpu, Sandbox, SandboxError
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from judge.errors import LabError, MachineFault
from judge.tasks.manifest import CONTAINER
from judge.units import MB, format_duration

if TYPE_CHECKING:
    from envkernel.web.proxy import Proxy

_LARGEST_FILE = 16 * MB
_MOST_REFUSALS = 20


class RunRequest(BaseModel):
    argv: list[str] = Field(min_length=1)
    stdin: str
    timeout: float | None = Field(gt=0)
    lend: dict[Annotated[str, Field(pattern="^/.")], str | None] = {}
    read: list[str] = []


class Candidate:
    """One submission's code, for one verdict. Close `held` once its last sandbox is dead."""

    def __init__(
        self,
        sandboxes: TaskSandboxes,
        files: Mapping[str, File],
        packages: Mapping[str, str],
        held: AsyncExitStack,
        patience_s: float | None,
    ) -> None:
        self.files = files
        self._sandboxes = sandboxes
        self._packages = packages
        self._held = held
        self._patience_s = patience_s
        self._installed: Path | None = None
        self._gpus: list[Gpu] = []

    async def lease(self) -> list[Gpu]:
        """The evaluator and the submitted code share them, so that their times compare."""
        if not self._gpus:
            manifest = self._sandboxes.task.manifest
            count = max(manifest.judge.gpus, self._sandboxes.for_code.gpus)
            try:
                async with asyncio.timeout(self._patience_s):
                    self._gpus = await self._held.enter_async_context(self._sandboxes.lease(count))
            except TimeoutError:
                raise MachineFault("no GPU is free") from None
        return self._gpus

    async def prepare(self) -> None:
        """This may wait for an index or a GPU, which must not count against the submission."""
        if self._packages and not self._installed:
            self._installed = await self._sandboxes.wheels.frozen(self._packages)
        await self.lease()

    async def run(self, request: RunRequest) -> dict[str, Any]:
        """Return the fields of an Execution, or `invalid` with the reason.

        The reason names no argument and quotes no output, since either may reveal a hidden case.
        """
        refused: list[str] = []
        proxy = (
            proxy_to(self._sandboxes.hosts, refused) if self._sandboxes.for_code.writable else None
        )
        is_a_layer = self._sandboxes.task.manifest.submits_container and CONTAINER in self.files
        layer = self.files[CONTAINER].source if is_a_layer else None
        gpus = self._gpus[: self._sandboxes.for_code.gpus]
        try:
            sandbox = await self._sandboxes.candidate(
                self._installed,
                gpus,
                [*request.lend],
                layer,
                shown=proxy.mounts if proxy else {},
                env=proxy.variables if proxy else {},
            )
        except BadLayer as error:
            return {"invalid": str(error)}
        try:
            await sandbox.copy_in({} if layer else self.files, sandbox.workdir)
            for target, folder in request.lend.items():
                await sandbox.copy_in(self._lent(folder) if folder else {}, target)
            if proxy:
                await proxy.open_in(sandbox)
            # Files are read after the clock has stopped, so nothing may still be writing them.
            env = {ENDS_WITH_IT: "all"} if request.read else {}
            async with asyncio.timeout(request.timeout):
                result = await streams.run(sandbox, request.argv, request.stdin, env=env)
            files = await _read(sandbox, request.read)
        except TimeoutError:
            limit = format_duration(request.timeout or 0)
            return {"invalid": f"the submitted code ran past its time limit of {limit}"}
        finally:
            await sandbox.kill()
            if proxy:
                await proxy.close()
        if sandbox.failure:
            return {"invalid": f"the submitted code {sandbox.failure}"}
        return result._asdict() | {"files": files, "refused_hosts": sorted(set(refused))}

    def _lent(self, folder: str) -> dict[str, File]:
        root = (self._sandboxes.hidden / folder).resolve()
        if not (root.is_dir() and root.is_relative_to(self._sandboxes.hidden)):
            raise LabError(f"`lend` names {folder}, which is not a folder of hidden/.")
        files = (path for path in root.rglob("*") if path.is_file())
        return {str(at.relative_to(root)): File(at, os.access(at, os.X_OK)) for at in files}


async def _read(sandbox: Sandbox, paths: list[str]) -> dict[str, str]:
    files = {}
    for path in paths:
        with suppress(SandboxError):
            data = await sandbox.copy_out(posixpath.join(sandbox.workdir, path), _LARGEST_FILE)
            files[path] = data.decode(errors="replace")
    return files


def proxy_to(hosts: Sequence[str], refused: list[str]) -> "Proxy":
    """Tests in other tools' formats download what they need."""
    from envkernel.web.proxy import Proxy
    from envkernel.web.rule import OffLimits, Rule

    @contextmanager
    def noted(target: str) -> Iterator[None]:
        try:
            yield
        except OffLimits:
            refused[_MOST_REFUSALS:] = [target]
            raise

    return Proxy(Rule.of(hosts), noted)
