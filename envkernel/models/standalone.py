"""A gateway for EnvLab's own questions to a model, with a ledger that holds only their cost."""

import os
import platform
from pathlib import Path

from envkernel.models.access import Access
from envkernel.models.gateway import Gateway
from envkernel.recording.stop import Outcome, StopSignal
from envkernel.recording.writer import LedgerWriter
from judge.ledger.events import RunEnded, RunStarted, TaskRecord
from judge.ledger.home import Home

_FINISHED = Outcome("finished")


class StandaloneGateway:
    def __init__(self, access: Access, folder: Path, started: RunStarted) -> None:
        """`folder` is a lab home of its own, so that these ledgers are not taken for runs."""
        home = Home(folder)
        home.create()
        self.ledger = LedgerWriter.create(home.new_run(), started)
        self.stop = StopSignal()
        """Done once the gateway gives up. Its request is then never answered."""
        self.gateway = Gateway(access, self.ledger, self.stop)

    async def close(self, outcome: Outcome = _FINISHED) -> None:
        try:
            await self.gateway.close()
            await self.ledger.commit(RunEnded(**outcome._asdict()))
        finally:
            self.ledger.close()


def start_of(access: Access, task: TaskRecord, asker: str) -> RunStarted:
    return RunStarted(
        task=task,
        protocol=None,
        agent=asker,
        model=access.record(),
        seed=None,
        sandbox="",
        time_limit_s=0,
        cost_limit_usd=access.cost_limit_usd,
        versions={},
        host=platform.node(),
        pid=os.getpid(),
        control="",
    )
