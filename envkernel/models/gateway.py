"""Carry a session's request to the provider and the answer back, and keep the run's cost limit."""

import asyncio
import json
import time
import urllib.request
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, NamedTuple, NoReturn
from urllib.parse import urlsplit

import aiohttp
import pydantic_core

from envkernel.models import failures, sse
from envkernel.models.access import Access
from envkernel.models.charge import Charge
from envkernel.models.endpoint import CHAT, COUNT_TOKENS
from envkernel.models.guard import objection
from envkernel.models.meters import METERS, estimate_input
from envkernel.recording.writer import LedgerWriter
from judge.ledger.events import Ending
from judge.text import format_cost
from judge.units import format_duration

STREAM = "text/event-stream"
JSON = "application/json"
HOW_TO_GO_ON = "\nGo on later with `envlab resume`."

_TIMEOUT = aiohttp.ClientTimeout(connect=8, sock_read=900)
_NETWORK_ERRORS = (aiohttp.ClientError, TimeoutError)
_NO_CONNECTION = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_AT_WORK_AFTER_S = 2.0
"""A request that is dropped sooner most likely met a connection that was closing anyway."""


class Ask(NamedTuple):
    session: str
    route: str
    body: Any
    query: str = ""
    headers: Mapping[str, str] = {}


class Answer(NamedTuple):
    status: int
    content_type: str
    chunks: AsyncGenerator[bytes, None]
    """Raises BrokenOff. Asking again is safe: the gateway paces the tries."""


class BrokenOff(Exception):
    """An answer stopped before its end."""


class Gateway:
    """A failure that ends the run is never answered: the session is killed while it waits."""

    def __init__(
        self, access: Access, ledger: LedgerWriter, end_run: Callable[[Ending, str], None]
    ) -> None:
        self.access = access
        self.outage = failures.Outage(ledger, access.patience_s)
        self.has_worked = asyncio.Event()
        self.readers: dict[str, Callable[[dict[str, Any]], None]] = {}
        """By session: called with each of its requests."""
        self._endpoint = access.endpoint
        self._ledger = ledger
        self._end_run = end_run
        self._proxy = proxy_for(access.endpoint.url)
        self._http = aiohttp.ClientSession(timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar())

    async def close(self) -> None:
        await self._http.close()

    @asynccontextmanager
    async def exchange(self, ask: Ask) -> AsyncIterator[Answer]:
        if reason := objection(self.access, ask.route, ask.body):
            yield refusal(400, reason)
            return
        await self._require_money()
        if ask.route == COUNT_TOKENS:
            yield await self._count_tokens(ask)
            return
        if reader := self.readers.get(ask.session):
            with suppress(TypeError, LookupError, AttributeError):
                reader(ask.body)
        body, hide_usage = _with_usage(ask)
        data = _encode(body)  # Never the bytes as sent: they could hold a key twice.
        meter = METERS[ask.route](estimate_input(data))
        charge = Charge(self._ledger, self.access.pricing, ask.session, meter)
        try:
            response = await self._send(ask, data, charge)
            if isinstance(response, Answer):
                yield response
                return
            relay = self._stream if response.content_type == STREAM else self._whole
            async with response, aclosing(relay(response, charge, hide_usage)) as chunks:
                yield Answer(200, response.content_type, chunks)
        finally:
            self._settle(charge)

    async def _send(self, ask: Ask, data: bytes, charge: Charge) -> aiohttp.ClientResponse | Answer:
        """Try until the provider accepts, or gives an error that is the agent's to deal with."""
        while True:
            if not await self.outage.wait():
                lasted = format_duration(self.access.patience_s)
                reason = f"The model has been out of reach for {lasted}: {self.outage.reason}"
                await self._end("stopped", reason + HOW_TO_GO_ON)
            await self._require_money()
            sent = time.monotonic()
            try:
                charge.due = True
                response = await self._post(ask, data)
                if response.status == 200 and response.content_type != "text/html":
                    return response
                charge.due = False
                text = self._endpoint.redact(await response.text(errors="replace"))
            except _NETWORK_ERRORS as error:
                never_left = isinstance(error, _NO_CONNECTION)
                if charge.due and not never_left and time.monotonic() - sent > _AT_WORK_AFTER_S:
                    charge.charge_and_reopen()
                charge.due = False
                await self._unreachable(error)
                continue
            status = 404 if response.status == 200 else response.status  # A web page, not an API.
            if not await self._failed(status, text, response.headers.get("retry-after")):
                return Answer(status, response.content_type, _once(text.encode()))

    async def _stream(
        self, response: aiohttp.ClientResponse, charge: Charge, hide_usage: bool
    ) -> AsyncGenerator[bytes, None]:
        self.has_worked.set()
        meter = charge.meter
        problem = "the stream ended early"
        try:
            async for lines in sse.whole_lines(response.content.iter_any()):
                body = bytearray()
                end = bytearray()
                for line in lines:
                    passed = self._read(line, charge, hide_usage)
                    (end if meter.closed else body).extend(passed)
                yield bytes(body)
                if meter.closed:  # Before the client hears the end, and can ask again.
                    await self._conclude(charge, problem)
                    yield bytes(end)
        except _NETWORK_ERRORS as error:
            problem = f"the stream broke off: {failures.words_of_fault(error)}"
        if not meter.closed:
            await self._conclude(charge, problem)
            if not meter.finished:
                raise BrokenOff(problem)

    def _read(self, line: bytes, charge: Charge, hide_usage: bool) -> bytes:
        """Meter a line, and return what the client is to get of it."""
        event = sse.event_of(line)
        if event is sse.DONE:
            charge.meter.finished = not charge.meter.error
            charge.meter.closed = True
        elif event:
            charge.meter.take_event(event)
            if charge.meter.error:
                return self._endpoint.redact(line.decode(errors="replace")).encode()
            if hide_usage and event.get("usage") and not event.get("choices"):
                return b""
        return line

    async def _whole(
        self, response: aiohttp.ClientResponse, charge: Charge, _: bool
    ) -> AsyncGenerator[bytes, None]:
        text = ""
        try:
            text = self._endpoint.redact(await response.text(errors="replace"))
            charge.meter.take_whole(json.loads(text))
        except (*_NETWORK_ERRORS, ValueError) as error:
            if text and not self.has_worked.is_set():
                charge.due = False
                said = f"{self._endpoint.url} does not answer as a model does: {text[:200]}"
                await self._end("failed", f"{said}\n{failures.check_address(self._endpoint)}")
            await self._conclude(charge, f"the answer could not be read: {error}")
            raise BrokenOff(str(error)) from None
        self.has_worked.set()
        await self._conclude(charge, "the answer is not a model's")
        yield text.encode()

    async def _conclude(self, charge: Charge, problem: str) -> None:
        meter = charge.meter
        if charge.settled:
            return
        if meter.error and meter.estimated and not meter.tokens.output:
            charge.due = False  # An error in place of an answer, under status 200.
        self._settle(charge)
        if meter.finished:
            self.outage.end()
        elif meter.error:
            await self._failed(200, self._endpoint.redact(meter.error))
        else:
            self.outage.note(self._endpoint.redact(problem))

    async def _failed(self, status: int, body: str, retry_after: str | None = None) -> bool:
        """Deal with a provider's error. True if it is an outage."""
        said = f"{self._endpoint.url} answered {status}: {failures.words_of(body)}"
        if remedy := failures.remedy(self._endpoint, status, body, self.has_worked.is_set()):
            await self._end("failed", f"{said}\n{remedy}")
        if passing := failures.is_passing(status, body):
            self.outage.note(said, retry_after)
        else:
            self.outage.end()
        return passing

    async def _unreachable(self, error: Exception) -> None:
        said = f"{self._endpoint.url} cannot be reached: {failures.words_of_fault(error)}"
        if not self.has_worked.is_set() and not self.outage.reason:
            variable = self._endpoint.provider.url_variable
            await self._end("failed", f"{said}\nCheck {variable}, and that the server is up.")
        self.outage.note(said)

    async def _count_tokens(self, ask: Ask) -> Answer:
        """This is free, and clients do without it: so no charge, and no second try."""
        try:
            async with await self._post(ask, _encode(ask.body)) as response:
                text = self._endpoint.redact(await response.text(errors="replace"))
        except _NETWORK_ERRORS:
            return refusal(503, "the provider cannot be reached")
        return Answer(response.status, response.content_type, _once(text.encode()))

    async def _post(self, ask: Ask, data: bytes) -> aiohttp.ClientResponse:
        url = self._endpoint.url_of(ask.route) + (f"?{ask.query}" if ask.query else "")
        headers = {**ask.headers, "content-type": JSON, **self._endpoint.credentials}
        # No redirects: the key would go along.
        return await self._http.post(
            url, data=data, headers=headers, allow_redirects=False, proxy=self._proxy
        )

    def _settle(self, charge: Charge) -> None:
        charge.settle()
        self._stop_if_spent()

    def _stop_if_spent(self) -> bool:
        limit = self._ledger.state.supervised.cost_limit_usd
        if spent := limit is not None and self._ledger.state.spent_usd >= limit:
            self._end_run("out_of_money", f"The cost limit of {format_cost(limit)} is reached.")
        return spent

    async def _require_money(self) -> None:
        if self._stop_if_spent():
            await asyncio.Future()

    async def _end(self, status: Ending, reason: str) -> NoReturn:
        self._end_run(status, reason)
        while True:
            await asyncio.Future()


def refusal(status: int, reason: str) -> Answer:
    """An error in a shape that the clients of both providers read."""
    error = {"type": "invalid_request_error", "message": f"EnvLab refused this request: {reason}."}
    return Answer(status, JSON, _once(json.dumps({"type": "error", "error": error}).encode()))


async def _once(data: bytes) -> AsyncGenerator[bytes, None]:
    yield data


def _encode(body: object) -> bytes:
    try:
        return pydantic_core.to_json(body)  # Three times as fast.
    except ValueError:  # Half a surrogate pair, as when a client cuts an emoji in two.
        return json.dumps(body).encode()


def _with_usage(ask: Ask) -> tuple[dict[str, Any], bool]:
    """A chat stream counts its tokens only on request. True if that request is ours alone."""
    options = ask.body.get("stream_options")
    options = options if isinstance(options, dict) else {}
    if ask.route != CHAT or not ask.body.get("stream") or options.get("include_usage") is True:
        return ask.body, False
    return ask.body | {"stream_options": options | {"include_usage": True}}, True


def proxy_for(url: str) -> str | None:
    """By the usual variables, looked up once; aiohttp would do so for every request."""
    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    bypass = urllib.request.proxy_bypass(parts.netloc)
    return None if bypass else urllib.request.getproxies().get(parts.scheme)
