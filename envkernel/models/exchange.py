"""What passes through the gateway: a session's request, and the answer to it."""

import json
from collections.abc import AsyncGenerator, Mapping
from typing import Any, NamedTuple

import pydantic_core

from envkernel.models.providers import CHAT
from envkernel.models.upstream import JSON

STREAM = "text/event-stream"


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


def refusal(status: int, reason: str) -> Answer:
    """An error in a shape that the clients of both providers read."""
    error = {"type": "invalid_request_error", "message": f"EnvLab refused this request: {reason}."}
    return Answer(status, JSON, once(json.dumps({"type": "error", "error": error}).encode()))


async def once(data: bytes) -> AsyncGenerator[bytes, None]:
    yield data


def encode(body: object) -> bytes:
    try:
        return pydantic_core.to_json(body)  # Three times as fast.
    except ValueError:  # Half a surrogate pair, as when a client cuts an emoji in two.
        return json.dumps(body).encode()


def with_usage(ask: Ask) -> tuple[dict[str, Any], bool]:
    """A chat stream counts its tokens only on request. True if that request is ours alone."""
    options = ask.body.get("stream_options")
    options = options if isinstance(options, dict) else {}
    if ask.route != CHAT or not ask.body.get("stream") or options.get("include_usage") is True:
        return ask.body, False
    return ask.body | {"stream_options": options | {"include_usage": True}}, True
