"""The connection to a provider."""

import re
import ssl
import urllib.request
from collections.abc import Mapping
from urllib.parse import urlsplit

import aiohttp
import truststore

from envkernel.models.endpoint import Endpoint

JSON = "application/json"
NETWORK_ERRORS = (aiohttp.ClientError, TimeoutError)
NO_CONNECTION = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
ProxyRefusal = aiohttp.ClientHttpProxyError

_CONNECT_S = 8


class Upstream:
    """It follows no redirect, since the key would go along. Callers set their own deadlines."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._proxy = _proxy_for(endpoint.url)
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)),
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def request(
        self, route: str, headers: Mapping[str, str], data: bytes | None = None
    ) -> aiohttp.ClientResponse:
        """A POST, or without `data` a GET. Raises one of NETWORK_ERRORS."""
        return await self._http.request(
            "GET" if data is None else "POST",
            self._endpoint.url_of(route),
            data=data,
            headers={**headers, "content-type": JSON, **self._endpoint.headers},
            allow_redirects=False,
            proxy=self._proxy,
        )

    async def text_of(self, response: aiohttp.ClientResponse) -> str:
        async with response:
            return self._endpoint.redact(await response.text(errors="replace"))

    async def close(self) -> None:
        await self._http.close()


def words_of(error: Exception) -> str:
    """A network error, without the password that a proxy's URL in it may have."""
    return (
        re.sub(r"(?<=://)[^/\s]*@| ssl:(default|<.*?>|True)", "", str(error)) or "it did not answer"
    )


def was_closed(error: Exception) -> bool:
    """As a connection is that was kept alive for longer than the server would keep it."""
    is_dropped = isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError)
    return is_dropped and not isinstance(error, NO_CONNECTION)


def remedy(endpoint: Endpoint, error: Exception) -> str:
    """What the user must do about a server that has never been reached."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return (
            "This machine does not trust its certificate. Add your organisation's to the system's "
            "certificates, or name their file in SSL_CERT_FILE."
        )
    if isinstance(error, aiohttp.ClientSSLError):
        return f"It does not speak TLS there. Check {endpoint.provider.where}: is it http://?"
    return f"Check {endpoint.provider.where}, and that the server is up."


def _proxy_for(url: str) -> str | None:
    """By the usual variables, looked up once; aiohttp would do so for every request."""
    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    bypass = urllib.request.proxy_bypass(parts.netloc)
    return None if bypass else urllib.request.getproxies().get(parts.scheme)
