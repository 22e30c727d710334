"""Serve requests over a socket: one JSON line each way for each connection."""

import asyncio
import inspect
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from judge.errors import BadInput, LabError
from judge.units import MB

log = logging.getLogger("envlab")

Operations = Mapping[str, Callable[..., Awaitable[Any]]]
Announce = Callable[[Path, Path | None, Path], None]
"""Tells the launcher the control socket and the run's folder, and names the log file."""

_PATIENCE_S = 30


class Refusal(LabError):
    """The judge's policy turns a submission away. `wait_s` is None if waiting will not help."""

    def __init__(self, reason: str, wait_s: float | None = None) -> None:
        super().__init__(reason)
        self.wait_s = wait_s


class Server:
    def __init__(
        self,
        operations: Operations,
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
                writer.write(json.dumps(await self._answer(reader)).encode() + b"\n")
                writer.close()
                await asyncio.wait_for(writer.wait_closed(), _PATIENCE_S)
        finally:
            writer.transport.abort()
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

    async def _answer(self, reader: asyncio.StreamReader) -> dict[str, Any]:
        if len(self._clients) > self._most_clients:
            return {"error": f"More than {self._most_clients} requests are open. Try again."}
        try:
            async with asyncio.timeout(_PATIENCE_S):
                fields = json.loads(await reader.readline())
            operation = self._operations[fields.pop("op")]
            inspect.signature(operation).bind(**fields)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            known = ", ".join(self._operations)
            return {"error": f'A request is one short JSON line, with "op" one of: {known}.'}
        try:
            if self._prepare:
                await self._prepare()
            return {"ok": await operation(**fields)}
        except LabError as error:
            return error_reply(error)
        except Exception:
            log.exception("A request failed")
            return {"error": "The supervisor failed. Its log, in the run's folder, says why."}


def error_reply(error: Exception) -> dict[str, Any]:
    reply = {"error": str(error), "bad_input": isinstance(error, BadInput)}
    return reply | ({"wait_s": error.wait_s} if isinstance(error, Refusal) else {})
