"""`lab gpu`: a command in a second sandbox, which has the session's files and leased GPUs."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from envkernel.host.aio import cancel, first
from envkernel.host.rpc import Stream
from envkernel.recording.transcript import Transcript
from envkernel.sandbox.base import Gpu, Process, Sandbox
from envkernel.sandbox.streams import describe_exit
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from judge.errors import BadInput, LabError
from judge.json_types import JsonObject
from judge.ledger.events import Leased
from judge.units import KB
from judge.validation import explain

_MOST_WAITING = 16
_LINGER_S = 0.5
_OF_THE_SANDBOX = ("ENVLAB_CHANNEL", "NVIDIA_VISIBLE_DEVICES")


class _Request(BaseModel):
    argv: list[str] = Field(min_length=1)
    cwd: str
    env: dict[str, str]


class GpuCommands:
    """One at a time, so that a session has at most twice its limits."""

    def __init__(
        self,
        transcript: Transcript,
        sandboxes: TaskSandboxes,
        start: Callable[[Sequence[Gpu]], Awaitable[Sandbox]],
    ) -> None:
        self._transcript = transcript
        self._sandboxes = sandboxes
        self._start = start
        self._turn = asyncio.Lock()
        self._commands: set[asyncio.Task[Any]] = set()
        self._closed = False

    async def run(self, caller: Stream, argv: object, cwd: object, env: object) -> JsonObject:
        """The caller is the holder: when it hangs up, the command is killed."""
        try:
            request = _Request.model_validate({"argv": argv, "cwd": cwd, "env": env})
        except ValidationError as invalid:
            raise BadInput(explain(invalid.errors()[0])) from None
        command = asyncio.create_task(self._run(request, caller))
        self._commands.add(command)
        command.add_done_callback(self._commands.discard)
        return await command

    async def close(self) -> None:
        """Return once their processes are dead, and their GPUs free."""
        self._closed = True
        await cancel(*self._commands)

    async def _run(self, request: _Request, caller: Stream) -> JsonObject:
        count = self._sandboxes.task.manifest.environment.gpus
        if not count:
            raise LabError("This task has no GPU: its [environment] does not set `gpus`.")
        if self._sandboxes.held_gpus:
            raise LabError("This session has its GPU already. Just use it.")
        if self._closed or len(self._commands) > _MOST_WAITING:
            raise LabError(f"The session is over, or {_MOST_WAITING} commands wait for a GPU.")
        asked = time.monotonic()
        waiting = self._sandboxes.lease(count, lambda: _remark(caller, "waiting for a GPU"))
        async with self._turn, waiting as gpus:
            began = time.monotonic()
            devices = [str(gpu.device) for gpu in gpus]
            waited = round(began - asked, 3)
            session = self._transcript.session
            self._transcript.record(Leased(session=session, devices=devices, waited_s=waited))
            returncode = await _execute(await self._start(gpus), request, caller)
        seconds = round(time.monotonic() - began, 3)
        inside = [f"/dev/{gpu.device.name}" for gpu in gpus]
        return {"returncode": returncode, "seconds": seconds, "waited_s": waited, "devices": inside}


async def _execute(sandbox: Sandbox, request: _Request, caller: Stream) -> int:
    try:
        env = {name: text for name, text in request.env.items() if name not in _OF_THE_SANDBOX}
        argv = ["/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "lab", request.cwd, *request.argv]
        with closing(await sandbox.exec(argv, env)) as process:
            process.stdin.close()
            streams = {"stdout": process.stdout, "stderr": process.stderr}
            await asyncio.gather(*(_relay(process, *each, caller) for each in streams.items()))
            returncode = await process.wait()
    finally:
        await _despite_cancelling(sandbox.kill())
    if sandbox.failure:
        _remark(caller, f"the command {describe_exit(sandbox, returncode)}.")
    return returncode


async def _relay(
    process: Process, stream: str, reader: asyncio.StreamReader, caller: Stream
) -> None:
    """As fast as the caller reads. A daemon that keeps the stream open is not waited for."""

    async def silence() -> None:
        await process.wait()
        await asyncio.sleep(_LINGER_S)

    while caller.is_open:
        reading = asyncio.create_task(reader.read(64 * KB))
        try:
            await first(reading, silence())
        finally:
            await cancel(reading)
        if reading.cancelled() or not reading.result():
            return
        caller.send({"stream": stream, "bytes": reading.result().decode("latin-1")})
        await caller.drain()


def _remark(caller: Stream, text: str) -> None:
    caller.send({"stream": "stderr", "bytes": f"lab: {text}\n"})


async def _despite_cancelling(work: Awaitable[None]) -> None:
    """The caller's death and the session's end may both cancel, and the lease must outlast both."""
    task = asyncio.ensure_future(work)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.shield(task)
