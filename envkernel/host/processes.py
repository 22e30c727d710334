"""Helper processes on the host. Each dies with the one that started it, however that ends."""

import asyncio
import json
import os
import signal
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envkernel.host import forks
from envkernel.host.keys import without_keys
from judge.errors import MachineFault


@dataclass(frozen=True)
class Helper:
    stdin: asyncio.WriteTransport
    stdout: asyncio.StreamReader
    _status: asyncio.Future[int]

    @property
    def returncode(self) -> int | None:
        return self._status.result() if self._status.done() else None

    async def wait(self) -> int:
        return await asyncio.shield(self._status)


@asynccontextmanager
async def helper(
    module: str,
    *args: str,
    env: dict[str, str] | None = None,
    cwd: Path | None = None,
    may_be_a_fork: bool = False,
) -> AsyncIterator[Helper]:
    """Run a module that calls `die_with_holder`, and kill its process group afterwards."""
    variables = without_keys(os.environ) | (env or {})
    if not may_be_a_fork:
        variables.pop(forks.VARIABLE, None)
    loop = asyncio.get_running_loop()
    child = forks.start(module, args, variables, cwd)
    status = asyncio.wrap_future(_waiting_for(child))
    stdout = asyncio.StreamReader()
    with ExitStack() as pipes:
        try:
            reading, _ = await loop.connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(stdout), child.stdout
            )
            pipes.callback(reading.close)
            stdin, _ = await loop.connect_write_pipe(asyncio.BaseProtocol, child.stdin)
            pipes.callback(stdin.close)
            yield Helper(stdin, stdout, status)
        finally:
            if not status.done():
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            await asyncio.shield(status)


def _waiting_for(child: forks.Child) -> Future[int]:
    """In a thread of its own, since it may take hours."""
    status: Future[int] = Future()
    threading.Thread(target=lambda: status.set_result(child.wait()), daemon=True).start()
    return status


class Papermill:
    """papermill in a process of its own, which loads while a kernel starts."""

    def __init__(self, process: Helper) -> None:
        self._process = process

    async def execute(
        self,
        notebook: Path,
        connection: dict[str, Any],
        parameters: dict[str, Any],
        output: Path | None = None,
    ) -> str | None:
        """Execute a notebook on a running kernel. Returns the error of the cell that failed."""
        paths = {"notebook": str(notebook), "output": output and str(output)}
        job = {**paths, "connection": connection, "parameters": parameters}
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        if not (line := await self._process.stdout.readline()):
            raise MachineFault(f"papermill ended with status {await self._process.wait()}.")
        error: str | None = json.loads(line)
        return error


@asynccontextmanager
async def papermill() -> AsyncIterator[Papermill]:
    async with helper("envkernel.host.papermill_main", may_be_a_fork=True) as process:
        yield Papermill(process)
