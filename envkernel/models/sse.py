"""Server-sent events as model APIs send them: one JSON object on each `data:` line."""

import asyncio
import json
from collections.abc import AsyncIterable, AsyncIterator, Callable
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


async def while_lively(
    chunks: AsyncIterator[bytes], progress: Callable[[], int], stall_s: float
) -> AsyncIterator[bytes]:
    """Raises TimeoutError once the chunks have brought no progress for too long."""
    now = asyncio.get_running_loop().time
    before = None
    while True:
        if progress() != before:
            before = progress()
            deadline = now() + stall_s
        async with asyncio.timeout_at(deadline):
            chunk = await anext(chunks, None)
        if chunk is None:
            return
        yield chunk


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
