"""Small helpers for asyncio tasks."""

import asyncio
from collections.abc import Awaitable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


async def first(*awaitables: Awaitable[Any]) -> None:
    """Wait until one is done, and raise its error if it has one.

    Tasks and futures are left as they are. Coroutines that are still running are cancelled.
    """
    futures = [asyncio.ensure_future(awaitable) for awaitable in awaitables]
    try:
        done, _ = await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        for future in done:
            future.result()
    finally:
        await cancel(*(future for future in futures if future not in awaitables))


async def cancel(*futures: asyncio.Future[Any]) -> None:
    """Cancel tasks, and wait until they have cleaned up."""
    for future in futures:
        future.cancel()
    await asyncio.gather(*futures, return_exceptions=True)


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but it works in a notebook too, where a loop is running already."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, coroutine).result()
    return asyncio.run(coroutine)
