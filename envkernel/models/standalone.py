"""A gateway for EnvLab's own questions to a model, with a ledger that holds only their cost."""

from pathlib import Path

from envkernel.models.access import Access
from envkernel.models.gateway import HOW_TO_GO_ON, Gateway
from envkernel.recording.stop import StopSignal
from envkernel.recording.writer import LedgerWriter
from judge.ledger.events import Ending, RunEnded, RunStarted
from judge.ledger.home import Home


class StandaloneGateway:
    def __init__(self, access: Access, folder: Path, started: RunStarted) -> None:
        """`folder` is a lab home of its own, so that these ledgers are not taken for runs."""
        home = Home(folder)
        home.create()
        self.ledger = LedgerWriter.create(home.new_run(), started)
        self.stop = StopSignal()
        """Done once the gateway gives up. Its request is then never answered."""
        self.gateway = Gateway(access, self.ledger, self._give_up)

    async def close(self, status: Ending = "finished", reason: str = "") -> None:
        try:
            await self.gateway.close()
            await self.ledger.commit(RunEnded(status=status, reason=reason))
        finally:
            self.ledger.close()

    def _give_up(self, status: Ending, reason: str) -> None:
        """There is no run to resume."""
        self.stop.send(status, reason.removesuffix(HOW_TO_GO_ON))
