"""A run's time budget, by the monotonic clock: setting the wall clock changes nothing."""

import asyncio
import time
from collections.abc import Callable

_LEAST_SLEEP_S = 0.005


class Clock:
    def __init__(
        self, limit_s: float, spent_s: float = 0.0, now: Callable[[], float] = time.monotonic
    ) -> None:
        self.limit_s = limit_s
        self._now = now
        self._began = now() - spent_s
        self._stands_at = spent_s
        self._extended = asyncio.Event()

    def part(self, limit_s: float, spent_s: float) -> "Clock":
        """A clock with a limit of its own, which stands still whenever this one does."""
        return Clock(limit_s, spent_s, lambda: self.elapsed_s)

    @property
    def elapsed_s(self) -> float:
        return max(self._stands_at, self._now() - self._began)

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

    def give_back(self, seconds: float) -> None:
        """Stand still for so long. The time never runs backwards."""
        self._stands_at = self.elapsed_s
        self._began += seconds

    async def until_left(self, seconds: float) -> None:
        while self.left_s > seconds:
            await asyncio.sleep(max(self.left_s - seconds, _LEAST_SLEEP_S))

    async def until_elapsed(self, seconds: float) -> None:
        while self.elapsed_s < seconds:
            await asyncio.sleep(max(seconds - self.elapsed_s, _LEAST_SLEEP_S))
