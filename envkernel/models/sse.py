"""Server-sent events as model APIs send them: one JSON object on each `data:` line."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

DONE: dict[str, Any] = {"type": "[DONE]"}
"""The end of a Chat Completions stream."""


async def whole_lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[list[bytes]]:
    """For each chunk as it arrives, the lines that it completes."""
    rest = b""
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        if lines:
            yield [line + b"\n" for line in lines]
    if rest:
        yield [rest]


def event_of(line: bytes) -> dict[str, Any] | None:
    if not line.startswith(b"data:"):
        return None
    if line[5:].strip() == b"[DONE]":
        return DONE
    try:
        event = json.loads(line[5:])
    except (ValueError, RecursionError):
        return None
    return event if isinstance(event, dict) else None
