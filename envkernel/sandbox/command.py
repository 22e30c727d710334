"""A sandboxed command as the host holds it: three pipes, and its end."""

import asyncio
import os
from collections.abc import Callable


class Command:
    stdin: asyncio.WriteTransport

    def __init__(self, send_signal: Callable[[int], None]) -> None:
        self.stdout = asyncio.StreamReader()
        self.stderr = asyncio.StreamReader()
        self.ended: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._send_signal = send_signal
        self._readers: list[asyncio.ReadTransport] = []

    async def open(self) -> list[int]:
        """Return the command's ends of the pipes, which the caller must close."""
        loop = asyncio.get_running_loop()
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = (os.pipe() for _ in "012")
        theirs = [their_in, their_out, their_err]
        writing, *reading = map(os.fdopen, (our_in, our_out, our_err), ("wb", "rb", "rb"))
        try:
            self.stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, writing)
            for reader, pipe in zip((self.stdout, self.stderr), reading, strict=True):
                protocol = asyncio.StreamReaderProtocol(reader)
                transport, _ = await loop.connect_read_pipe(lambda p=protocol: p, pipe)  # type: ignore[misc]
                self._readers.append(transport)
        except BaseException:
            for fd in theirs:
                os.close(fd)
            raise
        return theirs

    async def wait(self) -> int:
        return await asyncio.shield(self.ended)

    def signal(self, number: int) -> None:
        self._send_signal(number)

    def close(self) -> None:
        if not self.stdin.is_closing() or self.stdin.get_write_buffer_size():
            self.stdin.abort()
        for transport in self._readers:
            transport.close()
