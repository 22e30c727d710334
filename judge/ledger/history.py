"""Follow a run from outside, live or past."""

from collections.abc import Iterator

from judge.ledger.events import Event, RunStarted
from judge.ledger.home import RunFolder
from judge.ledger.log import LedgerError, Reader, has_writer
from judge.ledger.state import RunState


class History:
    """A run's state, and the place in its ledger that the state has reached."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._reader = Reader(folder.ledger)
        started = next(self._reader.read(), None)
        if not isinstance(started, RunStarted):
            raise LedgerError(f"{folder.ledger} does not begin with the start of a run.")
        self.state = RunState(started)

    @property
    def offset(self) -> int:
        return self._reader.offset

    def new_events(self) -> Iterator[Event]:
        """Yield the events not yet seen, each after it has been applied to `state`."""
        self.state.live = has_writer(self.folder.ledger)
        for event in self._reader.read():
            try:
                self.state.apply(event)
            except KeyError:
                problem = f"event {event.seq} refers to an event that is missing"
                raise LedgerError(f"{self.folder.ledger}: {problem}.") from None
            yield event

    def current(self) -> RunState:
        for _ in self.new_events():
            pass
        return self.state
