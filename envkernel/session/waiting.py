"""Waits that are not the agent's doing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

from envkernel.host.aio import cancel
from envkernel.recording.clock import Clock

_TICK_S = 0.05
_turns: WeakKeyDictionary[Clock, asyncio.Lock] = WeakKeyDictionary()
"""Sessions that wait side by side get the time back only once."""


@asynccontextmanager
async def standing_still(clock: Clock) -> AsyncIterator[None]:
    async def hold() -> None:
        async with _turns.setdefault(clock, asyncio.Lock()):
            while True:
                clock.give_back(_TICK_S)
                await asyncio.sleep(_TICK_S)

    holding = asyncio.create_task(hold())
    try:
        yield
    finally:
        await cancel(holding)
