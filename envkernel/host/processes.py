"""Helper processes on the host. Each dies with the one that started it, however that ends."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from envkernel.host.keys import without_keys
from judge.errors import MachineFault


@asynccontextmanager
async def helper(
    module: str, *args: str, env: dict[str, str] | None = None, cwd: Path | None = None
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run a module that calls `die_with_holder`, and kill its process group afterwards."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, *args),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=without_keys(os.environ) | (env or {}),
        cwd=cwd,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()


class Papermill:
    """papermill in a process of its own, which loads while a kernel starts."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    async def execute(
        self,
        notebook: Path,
        connection: dict[str, Any],
        parameters: dict[str, Any],
        output: Path | None = None,
    ) -> str | None:
        """Execute a notebook on a running kernel. Returns the error of the cell that failed."""
        assert self._process.stdin
        assert self._process.stdout
        paths = {"notebook": str(notebook), "output": output and str(output)}
        job = {**paths, "connection": connection, "parameters": parameters}
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        if not (line := await self._process.stdout.readline()):
            raise MachineFault(f"papermill ended with status {await self._process.wait()}.")
        error: str | None = json.loads(line)
        return error


@asynccontextmanager
async def papermill() -> AsyncIterator[Papermill]:
    async with helper("envkernel.host.papermill_main") as process:
        yield Papermill(process)
