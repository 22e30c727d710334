"""Pace every request of a run while its provider is failing, and give the lost time back."""

import asyncio
import random
import time
from contextlib import suppress

from envkernel.recording.writer import LedgerWriter
from judge.ledger.events import Waited

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60.0


class Outage:
    def __init__(self, ledger: LedgerWriter, patience_s: float) -> None:
        self.reason = ""
        """The latest failure. Empty while all is well."""
        self.total_s = 0.0
        """All the time that has been given back."""
        self._ledger = ledger
        self._patience_s = patience_s
        self._began = 0.0
        self._next_try = 0.0
        self._recorded_to = 0.0
        self._given_back_to = 0.0
        self._pause_s = _FIRST_PAUSE_S

    def note(self, reason: str, retry_after: str | None = None, silent_s: float = 0.0) -> None:
        """`silent_s` is how long the provider had kept a request waiting before it failed."""
        now = time.monotonic()
        if not self.reason:
            self._began = now - silent_s
            self._recorded_to = max(self._recorded_to, self._began)
            self._given_back_to = max(self._given_back_to, self._began)
            self._pause_s = _FIRST_PAUSE_S
        self.reason = reason
        if silent_s:
            self._give_back_until(now)
            self._record(reason)
        pause = self._pause_s * random.uniform(1, 1.25)
        with suppress(ValueError):
            pause = max(pause, float(retry_after or 0))
        self._next_try = min(now + pause, max(now, self._began + self._patience_s))
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)

    def end(self) -> None:
        self.reason = ""

    async def wait(self) -> bool:
        """Pause before the next try. False if too much time has been lost for one."""
        reason = self.reason
        if not reason:
            return True
        away = time.monotonic() - self._next_try
        if away > 0:  # Nobody was waiting then.
            self._began += away
            self._next_try += away
            self._recorded_to += away
            self._given_back_to += away
        # Jobs in the background go on meanwhile, so what a run can gain this way has a bound.
        most_s = max(self._patience_s, self._ledger.clock.limit_s)
        is_patient = time.monotonic() < self._began + self._patience_s and self.total_s < most_s
        self._give_back_until(self._next_try)
        try:
            await asyncio.sleep(self._next_try - time.monotonic())
        finally:
            self._record(reason)
        return is_patient

    def _give_back_until(self, moment: float) -> None:
        seconds = max(0.0, moment - self._given_back_to)
        self._given_back_to += seconds
        self.total_s += seconds
        self._ledger.clock.give_back(seconds)

    def _record(self, reason: str) -> None:
        seconds = max(0.0, time.monotonic() - self._recorded_to)
        self._recorded_to += seconds
        self._ledger.record(Waited(seconds=round(seconds, 3), reason=reason))
