"""The signal that a run must end, which the clock, the gateway or a person may send."""

import asyncio
from typing import NamedTuple

from judge.ledger.events import Ending
from judge.verdict import Fault


class Outcome(NamedTuple):
    status: Ending
    reason: str = ""
    fault: Fault | None = None


class StopSignal(asyncio.Future[Outcome]):
    def send(self, status: Ending, reason: str, fault: Fault | None = None) -> None:
        """The first reason to end a run is the one that counts."""
        if not self.done():
            self.set_result(Outcome(status, reason, fault))
