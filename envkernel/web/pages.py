"""Fetch a page for a session, with the rule applied to every redirect, and turn it into text."""

import asyncio
import re
import socket
from typing import NamedTuple

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from envkernel.web.markdown import as_markdown
from envkernel.web.rule import Rule
from judge.errors import BadInput, LabError
from judge.units import MB, format_size

LARGEST = 32 * MB
TIMEOUT_S = 60
_MOST_REDIRECTS = 10
_TEXT = re.compile(r"text/.*|application/(.*\+)?(json|xml|javascript|x-tex|x-sh|toml|yaml)")


class Page(NamedTuple):
    url: str
    """After any redirects."""
    content_type: str
    text: str
    """Empty for what is not text."""
    data: bytes


def checked_url(text: object) -> URL:
    try:
        url = URL(str(text).strip())
        if url.scheme in ("http", "https") and url.raw_host and url.port and len(str(url)) < 4000:
            return url
    except ValueError:
        pass
    raise BadInput(f"{text!r:.80} is not an http:// or https:// URL.")


async def fetch(url: URL, rule: Rule) -> Page:
    """Raises LabError."""
    try:
        async with asyncio.timeout(TIMEOUT_S):
            for _ in range(_MOST_REDIRECTS + 1):
                found = await _get(url, rule)
                if isinstance(found, Page):
                    return found
                url = found
    except TimeoutError:
        raise LabError(f"{url.host} took more than {TIMEOUT_S} seconds.") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise LabError(f"{url.host} could not be read: {error}") from None
    raise LabError(f"It redirects more than {_MOST_REDIRECTS} times.")


async def read_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_chunked(MB):
        body += chunk
        if len(body) > LARGEST:
            raise LabError(f"The answer is larger than {format_size(LARGEST)}.")
    return bytes(body)


async def _get(url: URL, rule: Rule) -> Page | URL:
    addresses = await rule.addresses(url.raw_host or "", url.port or 0)
    connector = aiohttp.TCPConnector(resolver=_Only(addresses))
    async with (
        aiohttp.ClientSession(connector=connector, headers={"User-Agent": "EnvLab"}) as client,
        client.get(url, allow_redirects=False) as response,
    ):
        if 300 <= response.status < 400 and "Location" in response.headers:
            return checked_url(url.join(URL(response.headers["Location"])))
        if response.status >= 300:
            raise LabError(f"{url.host} answers {response.status} {response.reason}.")
        data = await read_body(response)
    kind = response.content_type
    text = ""
    if "html" in kind:
        text = await as_markdown(data, str(url), response.charset)
    elif _TEXT.fullmatch(kind):
        try:
            text = data.decode(response.charset or "utf-8-sig", errors="replace")
        except LookupError:
            text = data.decode(errors="replace")
    return Page(str(url), kind, text, data)


class _Only(AbstractResolver):
    """Answers with the addresses that the rule has admitted."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass
