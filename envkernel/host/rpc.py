"""Serve requests over a socket: one JSON line each way for each connection.

A streaming operation sends lines of `{"part": ...}` before its answer.
"""

import asyncio
import inspect
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from envkernel.host.aio import cancel, first
from judge.errors import BadInput, LabError
from judge.units import MB

log = logging.getLogger("envlab")

Operation = Callable[..., Awaitable[Any]]
Operations = Mapping[str, Operation]
Announce = Callable[[Path, Path | None, Path], None]
"""Tells the launcher the control socket and the run's folder, and names the log file."""

_PATIENCE_S = 30


class Refusal(LabError):
    """The judge's policy turns a submission away. `wait_s` is None if waiting will not help."""

    def __init__(self, reason: str, wait_s: float | None = None) -> None:
        super().__init__(reason)
        self.wait_s = wait_s


class Stream:
    """The way back to a caller, for what comes before the answer."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.is_used = False
        self._writer = writer

    @property
    def is_open(self) -> bool:
        return not self._writer.is_closing()

    def send(self, part: object) -> None:
        self.is_used = True
        if self.is_open:
            self._writer.write(json.dumps({"part": part}).encode() + b"\n")

    async def drain(self) -> None:
        """Wait for a caller that reads slowly."""
        with suppress(ConnectionError):
            await self._writer.drain()


@dataclass(frozen=True)
class Streaming:
    """An operation that takes a `Stream` first, and is cancelled when its caller hangs up."""

    operation: Operation


class Server:
    def __init__(
        self,
        operations: Mapping[str, Operation | Streaming],
        most_clients: int = 1000,
        prepare: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._operations = operations
        self._most_clients = most_clients
        self._prepare = prepare
        self._clients: set[asyncio.Task[Any] | None] = set()

    async def handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(asyncio.current_task())
        try:
            with suppress(ConnectionError, TimeoutError, asyncio.CancelledError):
                stream = Stream(writer)
                writer.write(json.dumps(await self._answer(reader, stream)).encode() + b"\n")
                writer.close()
                # A stream's reader may be a slow program's pipe. Its sandbox's end frees us.
                patience = None if stream.is_used else _PATIENCE_S
                await asyncio.wait_for(writer.wait_closed(), patience)
        finally:
            if writer.transport.get_write_buffer_size() or not writer.is_closing():
                writer.transport.abort()  # Python 3.11 raises if it has drained and closed.
            self._clients.discard(asyncio.current_task())

    @asynccontextmanager
    async def listening(self, path: Path) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(self.handle, path, limit=64 * MB)
        try:
            yield
        finally:
            server.close()
            if clients := [task for task in self._clients if task]:
                await asyncio.wait(clients, timeout=1)  # Let the last answers go out.

    async def _answer(self, reader: asyncio.StreamReader, stream: Stream) -> dict[str, Any]:
        if len(self._clients) > self._most_clients:
            return {"error": f"More than {self._most_clients} requests are open. Try again."}
        try:
            async with asyncio.timeout(_PATIENCE_S):
                fields = json.loads(await reader.readline())
            entry = self._operations[fields.pop("op")]
            if isinstance(entry, Streaming):
                operation = partial(entry.operation, stream)
            else:
                operation = partial(entry)
            inspect.signature(operation).bind(**fields)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            known = ", ".join(self._operations)
            return {"error": f'A request is one short JSON line, with "op" one of: {known}.'}
        try:
            if self._prepare:
                await self._prepare()
            if isinstance(entry, Streaming):
                return {"ok": await _until_hang_up(operation(**fields), reader)}
            return {"ok": await operation(**fields)}
        except LabError as error:
            return error_reply(error)
        except Exception:
            log.exception("A request failed")
            return {"error": "The supervisor failed. Its log, in the run's folder, says why."}


async def _until_hang_up(work: Awaitable[Any], reader: asyncio.StreamReader) -> Any:
    task = asyncio.ensure_future(work)
    try:
        with suppress(ConnectionError):
            await first(task, reader.read(1))
    finally:
        await cancel(task)
    return task.result()


def error_reply(error: Exception) -> dict[str, Any]:
    reply = {"error": str(error), "bad_input": isinstance(error, BadInput)}
    return reply | ({"wait_s": error.wait_s} if isinstance(error, Refusal) else {})
