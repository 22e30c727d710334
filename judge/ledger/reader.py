"""Follow a run from outside, live or past."""

from collections.abc import Iterator

from judge.ledger.events import Event, RunStarted
from judge.ledger.home import RunFolder
from judge.ledger.log import EventReader, LedgerError, has_writer
from judge.ledger.state import RunState


class LedgerReader:
    """A run's state, as far as its ledger has been read."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.log = EventReader(folder.ledger)
        started = next(self.log.read(), None)
        if not isinstance(started, RunStarted):
            raise LedgerError(f"{folder.ledger} does not begin with the start of a run.")
        self.state = RunState(started)

    def new_events(self) -> Iterator[Event]:
        """Yield the events not yet seen, each after it has been applied to `state`."""
        self.state.live = has_writer(self.folder.ledger)
        for event in self.log.read():
            try:
                self.state.apply(event)
            except KeyError:  # It refers to an event that is lost.
                self.log.note_damage(event.seq)
            else:
                yield event
        self.state.damaged_lines = self.log.damaged_lines

    def current(self) -> RunState:
        for _ in self.new_events():
            pass
        return self.state
