"""An HTTP proxy on a sandbox's loopback. It passes on what the rule admits, and logs it all."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi
import h11

from envkernel.host.aio import cancel
from envkernel.sandbox.base import GATEWAY_HOST, Sandbox
from envkernel.web.rule import OffLimits, Rule
from judge.errors import LabError
from judge.units import KB

PORT = 18485
URL = f"http://127.0.0.1:{PORT}"
_CERTIFICATES = "/opt/envlab/certificates.pem"
_READ_CERTIFICATES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO")
_MOST_AT_ONCE = 64
_PATIENCE_S = 30
_FOR_THE_PROXY = (b"host", b"connection", b"proxy-connection", b"proxy-authorization")

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    def __init__(self, rule: Rule, logged: Callable[[str], AbstractContextManager[Any]]) -> None:
        """`logged` records the attempt to reach a target, and how it went."""
        self._rule = rule
        self._logged = logged
        self._clients: set[asyncio.Task[Any]] = set()

    @property
    def variables(self) -> dict[str, str]:
        """The sandbox's own servers stay direct, unless the user has opened the host's loopback."""
        named = {host.name for host in self._rule.hosts}
        direct = {"localhost", "127.0.0.1", "::1"}
        direct = set() if "localhost" in named else direct - named
        found = {
            "http_proxy": URL,
            "https_proxy": URL,
            "no_proxy": ",".join([GATEWAY_HOST, *direct]),
        }
        found |= {name.upper(): value for name, value in found.items()}
        return found | dict.fromkeys(_READ_CERTIFICATES, _CERTIFICATES)

    @property
    def mounts(self) -> dict[str, Path]:
        return {_CERTIFICATES: Path(ssl.get_default_verify_paths().cafile or certifi.where())}

    async def open_in(self, sandbox: Sandbox) -> None:
        await sandbox.listen_on_port(
            PORT, lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._handle)
        )

    async def close(self) -> None:
        await cancel(*self._clients)

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        self._clients.add(task)
        try:
            with suppress(OSError, asyncio.CancelledError):
                await self._serve((reader, writer))
        finally:
            writer.close()
            self._clients.discard(task)

    async def _serve(self, client: Streams) -> None:
        try:
            if len(self._clients) > _MOST_AT_ONCE:
                raise LabError(f"More than {_MOST_AT_ONCE} connections are open.")
            async with asyncio.timeout(_PATIENCE_S):
                request, early = await _read_head(client[0])
            name, port, head = _route(request)
            with self._logged(f"[{name}]:{port}" if ":" in name else f"{name}:{port}"):
                server = await self._connect(name, port)
        except (h11.ProtocolError, ValueError):
            return _refuse(client[1], 400, "This is a proxy. Ask it for http:// or https:// URLs.")
        except LabError as error:
            return _refuse(client[1], 403 if isinstance(error, OffLimits) else 502, str(error))
        if not head:
            client[1].write(b"HTTP/1.1 200 OK\r\n\r\n")
        server[1].write(head + early)
        sending = asyncio.create_task(_send_on(client[0], server[1]))
        try:
            await _pour(server[0], client[1])
        finally:
            await cancel(sending)
            server[1].close()

    async def _connect(self, name: str, port: int) -> Streams:
        for address in await self._rule.addresses(name, port):
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, port), _PATIENCE_S)
        raise LabError(f"{name}:{port} does not answer.")


async def _read_head(reader: asyncio.StreamReader) -> tuple[h11.Request, bytes]:
    """With the bytes that came after it."""
    parser = h11.Connection(h11.SERVER)
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await reader.read(64 * KB))
    if not isinstance(event, h11.Request):
        raise ConnectionError
    return event, parser.trailing_data[0]


def _route(request: h11.Request) -> tuple[str, int, bytes]:
    """Where to connect, and what to say there first: nothing, for a tunnel. Raises ValueError."""
    is_tunnel = request.method == b"CONNECT"
    target = request.target.decode()
    url = urlsplit(f"http://{target}" if is_tunnel else target)
    if url.scheme != "http" or not url.hostname or len(url.hostname) > 255:
        raise ValueError
    if is_tunnel:
        return url.hostname, url.port or 443, b""
    # The connection ends with this request, because the next may be for another host.
    headers = [
        each for each in request.headers.raw_items() if each[0].lower() not in _FOR_THE_PROXY
    ]
    headers += [(b"Host", url.netloc.rpartition("@")[2].encode()), (b"Connection", b"close")]
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    onward = h11.Request(method=request.method, target=target, headers=headers)
    return url.hostname, url.port or 80, h11.Connection(h11.CLIENT).send(onward)


def _refuse(writer: asyncio.StreamWriter, status: int, reason: str) -> None:
    body = f"envlab: {reason}\n".encode()
    connection = h11.Connection(h11.SERVER)
    headers = [("Content-Length", str(len(body))), ("Connection", "close")]
    writer.write(connection.send(h11.Response(status_code=status, headers=headers)) + body)


async def _send_on(client: asyncio.StreamReader, server: asyncio.StreamWriter) -> None:
    try:
        await _pour(client, server)
    except OSError:  # A client that has gone must not keep its place until the server speaks.
        server.transport.abort()


async def _pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(64 * KB):
        writer.write(data)
        await writer.drain()
    writer.write_eof()
