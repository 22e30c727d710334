"""A run's time budget, by the monotonic clock: setting the wall clock changes nothing."""

import asyncio
import time


class Clock:
    def __init__(self, limit_s: float, spent_s: float = 0.0) -> None:
        self.limit_s = limit_s
        self._began = time.monotonic() - spent_s
        self._extended = asyncio.Event()

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._began

    @property
    def left_s(self) -> float:
        return max(0.0, self.limit_s - self.elapsed_s)

    async def read(self) -> dict[str, float]:
        """What `lab time` shows."""
        times = {"left_s": self.left_s, "elapsed_s": self.elapsed_s, "limit_s": self.limit_s}
        return {name: round(seconds, 3) for name, seconds in times.items()}

    def extend(self, seconds: float) -> None:
        self.limit_s += seconds
        self._extended.set()
        self._extended.clear()

    async def until_limit_exceeds(self, limit_s: float) -> None:
        while self.limit_s <= limit_s:
            await self._extended.wait()

    async def until_left(self, seconds: float) -> None:
        while self.left_s > seconds:
            await asyncio.sleep(self.left_s - seconds)
