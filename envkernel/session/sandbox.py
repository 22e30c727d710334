"""A session's sandbox, which is started when first needed and again if it has died."""

import asyncio
from collections.abc import Awaitable, Callable

from envkernel.sandbox.base import Sandbox, SandboxError


class SessionSandbox:
    def __init__(self, start: Callable[[], Awaitable[Sandbox]]) -> None:
        self._start = start
        self._sandbox: Sandbox | None = None
        self._turn = asyncio.Lock()
        self.closed = ""
        """Why there will be no more sandboxes."""

    async def running(self) -> Sandbox:
        async with self._turn:
            if self.closed:
                raise SandboxError(self.closed)
            if self._sandbox is None or not self._sandbox.alive:
                await self._kill()
                self._sandbox = await self._start()
            return self._sandbox

    async def keep_layer(self) -> None:
        if self._sandbox:
            await self._sandbox.keep_layer()

    async def last(self, reason: str) -> Sandbox | None:
        """Start no more, and return the one that is still running."""
        self.closed = self.closed or reason
        async with self._turn:
            return self._sandbox if self._sandbox and self._sandbox.alive else None

    async def close(self, reason: str) -> None:
        """Return once every process of the session is dead."""
        self.closed = self.closed or reason
        async with self._turn:
            await self._kill()

    async def _kill(self) -> None:
        if self._sandbox:
            await self._sandbox.kill()
