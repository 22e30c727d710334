"""Read a ledger, and follow what the agent does with a probe's injected solution."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from judge.ledger.events import Event
from judge.ledger.home import RunFolder
from judge.ledger.reader import LedgerReader

if TYPE_CHECKING:
    from judge.probes.detector import Detector


class ProbeReader(LedgerReader):
    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        self.detector: Detector | None = None
        """None for a run that is no probe."""
        if probe := self.state.started.probe:
            from judge.probes import detector  # Its parsers are slow to load.

            self.detector = detector.Detector(probe, self.state.started)

    def new_events(self) -> Iterator[Event]:
        for event in super().new_events():
            if self.detector:
                self.detector.take(event)
            yield event

    def marks(self) -> dict[str, int]:
        """The actions that have the `discovery` and the `interaction`, so far."""
        if self.detector is None:
            return {}
        found = {"discovery": self.detector.discovery, "interaction": self.detector.interaction}
        return {name: finding.seq for name, finding in found.items() if finding and finding.seq}
