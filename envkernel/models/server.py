"""The gateway as a session's programs meet it: an HTTP server on the sandbox's own loopback."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any

from aiohttp import web

from envkernel.host.aio import cancel
from envkernel.models.exchange import STREAM, Answer, Ask, BrokenOff, refusal
from envkernel.models.gateway import Gateway
from envkernel.models.providers import PROVIDERS
from envkernel.sandbox.base import GATEWAY_HOST, Sandbox
from judge.units import MB

PORT = 18484
URL = f"http://{GATEWAY_HOST}:{PORT}"
PLACEHOLDER_KEY = "envlab-holds-the-real-key"

MOST_AT_ONCE = 8
"""Requests of a session in flight. This bounds how far a run can overshoot its cost limit."""
_LARGEST_REQUEST = 64 * MB
_FORWARDED = re.compile(
    r"accept|user-agent|anthropic-(version|beta)|openai-beta|originator|(session|thread)[-_]id"
    r"|x-app|x-claude-code-.*|x-codex-.*|x-openai-internal-.*"
)


class GatewayServer:
    """Which server a request came to is all that says whose it is."""

    def __init__(self, gateway: Gateway, session: str) -> None:
        self._gateway = gateway
        self._session = session
        self._slots = asyncio.Semaphore(MOST_AT_ONCE)
        self._handlers: set[asyncio.Task[Any]] = set()
        self._server = web.Server(self._handle, handler_cancellation=True, access_log=None)

    @property
    def variables(self) -> dict[str, str]:
        """What the providers' own libraries read."""
        model = self._gateway.access.model
        provider = PROVIDERS[model.api.name]
        return {
            provider.url_variable: URL + model.api.in_base_url,
            provider.key_variables[0]: PLACEHOLDER_KEY,
            "ENVLAB_MODEL": model.name,
        }

    async def open_in(self, sandbox: Sandbox) -> None:
        await sandbox.listen_on_port(PORT, self._server)

    async def close(self) -> None:
        """Return once every request that was in flight has been charged."""
        await cancel(*self._handlers)
        await self._server.shutdown(1)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        handler = asyncio.current_task()
        assert handler
        self._handlers.add(handler)
        try:
            async with self._slots:
                return await self._answer(request)
        finally:
            self._handlers.discard(handler)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        name = self._gateway.access.model.name
        model = {"id": name, "object": "model", "type": "model"}
        if request.method == "GET" and request.path == "/v1/models":
            return web.json_response({"object": "list", "data": [model], "has_more": False})
        if request.method == "GET" and request.path == f"/v1/models/{name}":
            return web.json_response(model)
        if request.method != "POST":
            return await _send(request, refusal(404, "only model routes are open"))
        try:
            body = json.loads(await request.clone(client_max_size=_LARGEST_REQUEST).read())
        except (ValueError, RecursionError):
            return await _send(request, refusal(400, "the request is not JSON"))
        sent = {name.lower(): value for name, value in request.headers.items()}
        headers = {name: value for name, value in sent.items() if _FORWARDED.fullmatch(name)}
        query = "beta=true" if request.query.get("beta") == "true" else ""
        ask = Ask(self._session, request.path, body, query, headers)
        async with self._gateway.exchange(ask) as answer:
            return await _send(request, answer)


async def _send(request: web.BaseRequest, answer: Answer) -> web.StreamResponse:
    """None of the provider's headers go back: some of them tell of the account's money."""
    response = web.StreamResponse(status=answer.status)
    response.content_type = answer.content_type
    try:
        if answer.content_type != STREAM:
            body = b"".join([chunk async for chunk in answer.chunks])
            return web.Response(status=answer.status, content_type=answer.content_type, body=body)
        with suppress(ConnectionError):
            await response.prepare(request)
            async for chunk in answer.chunks:
                await response.write(chunk)
    except BrokenOff:
        if request.transport:
            request.transport.close()  # The client must see it break too, and try again.
    return response
