"""A run's time budget, by the monotonic clock: setting the wall clock changes nothing."""

import asyncio
import time


class Clock:
    def __init__(self, limit_s: float, spent_s: float = 0.0) -> None:
        self.limit_s = limit_s
        self._began = time.monotonic() - spent_s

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

    async def until_left(self, seconds: float) -> None:
        while self.left_s > seconds:
            await asyncio.sleep(self.left_s - seconds)
