"""`lab gpu`: a command in a second sandbox, which has the session's files and leased GPUs."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from envkernel.host.aio import cancel, first
from envkernel.host.rpc import error_reply
from envkernel.recording.transcript import Transcript
from envkernel.sandbox.base import Gpu, Process, Sandbox
from envkernel.sandbox.streams import describe_exit
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from judge.errors import BadInput, LabError
from judge.ledger.events import Leased
from judge.units import KB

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
        self._commands: set[asyncio.Task[None]] = set()
        self._closed = False

    async def handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """The connection is the holder: when it closes, the command is killed."""
        with suppress(OSError, ValueError, asyncio.CancelledError):
            command = asyncio.create_task(self._answer(await reader.readline(), writer))
            self._commands.add(command)
            command.add_done_callback(self._commands.discard)
            try:
                await first(command, reader.read(1))
            finally:
                command.cancel()
        writer.close()

    async def close(self) -> None:
        """Return once their processes are dead, and their GPUs free."""
        self._closed = True
        await cancel(*self._commands)

    async def _answer(self, line: bytes, writer: asyncio.StreamWriter) -> None:
        try:
            _send(writer, {"ok": await self._run(_Request.model_validate_json(line), writer)})
        except ValidationError:
            _send(writer, error_reply(BadInput("A request is one JSON line: argv, cwd and env.")))
        except LabError as error:
            _send(writer, error_reply(error))

    async def _run(self, request: _Request, writer: asyncio.StreamWriter) -> dict[str, Any]:
        if not (count := self._sandboxes.task.manifest.environment.gpus):
            raise LabError("This task has no GPU: its [environment] does not set `gpus`.")
        if self._closed or len(self._commands) > _MOST_WAITING:
            raise LabError(f"The session is over, or {_MOST_WAITING} commands wait for a GPU.")
        asked = time.monotonic()
        waiting = self._sandboxes.lease(count, lambda: _remark(writer, "waiting for a GPU"))
        async with self._turn, waiting as gpus:
            began = time.monotonic()
            devices = [str(gpu.device) for gpu in gpus]
            waited = round(began - asked, 3)
            session = self._transcript.session
            self._transcript.record(Leased(session=session, devices=devices, waited_s=waited))
            returncode = await _execute(await self._start(gpus), request, writer)
        seconds = round(time.monotonic() - began, 3)
        inside = [f"/dev/{gpu.device.name}" for gpu in gpus]
        return {"returncode": returncode, "seconds": seconds, "waited_s": waited, "devices": inside}


async def refuse_nested(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, ValueError):
        await reader.readline()
        _send(writer, error_reply(LabError("This command has its GPU already. Just use it.")))
    writer.close()


async def _execute(sandbox: Sandbox, request: _Request, writer: asyncio.StreamWriter) -> int:
    try:
        env = {name: text for name, text in request.env.items() if name not in _OF_THE_SANDBOX}
        argv = ["/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "lab", request.cwd, *request.argv]
        with closing(await sandbox.exec(argv, env)) as process:
            process.stdin.close()
            streams = {"stdout": process.stdout, "stderr": process.stderr}
            await asyncio.gather(*(_relay(process, *each, writer) for each in streams.items()))
            returncode = await process.wait()
    finally:
        await _despite_cancelling(sandbox.kill())
    if sandbox.failure:
        _remark(writer, f"the command {describe_exit(sandbox, returncode)}.")
    return returncode


async def _relay(
    process: Process, stream: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """As fast as the caller reads. A daemon that keeps the stream open is not waited for."""

    async def silence() -> None:
        await process.wait()
        await asyncio.sleep(_LINGER_S)

    while not writer.is_closing():
        reading = asyncio.create_task(reader.read(64 * KB))
        try:
            await first(reading, silence())
        finally:
            await cancel(reading)
        if reading.cancelled() or not reading.result():
            return
        _send(writer, {"part": {"stream": stream, "bytes": reading.result().decode("latin-1")}})
        await writer.drain()


def _remark(writer: asyncio.StreamWriter, text: str) -> None:
    _send(writer, {"part": {"stream": "stderr", "bytes": f"lab: {text}\n"}})


def _send(writer: asyncio.StreamWriter, reply: dict[str, Any]) -> None:
    if not writer.is_closing():
        writer.write(json.dumps(reply).encode() + b"\n")


async def _despite_cancelling(work: Awaitable[None]) -> None:
    """The caller's death and the session's end may both cancel, and the lease must outlast both."""
    task = asyncio.ensure_future(work)
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.shield(task)
