"""What a session has when it is a stage of a protocol: its own clock, a past and a deliverable."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from envkernel.aio import first
from envkernel.protocols.deliverables import FILES, read_deliverable
from envkernel.supervisor.clock import Clock
from envkernel.supervisor.earlier import Earlier
from envkernel.supervisor.journal import Journal
from envkernel.supervisor.mailbox import Mailbox
from judge import Invalid
from judge.errors import LabError
from judge.ledger.events import Stage
from judge.units import format_duration

MOST_TRIES = 3


class StageKeeper:
    def __init__(self, stage: Stage, name: str, journal: Journal) -> None:
        before = journal.state.sessions.get(name)
        self.stage = (before and before.stage) or stage  # A resume keeps the first terms.
        spent = before.spent_s if before else 0.0
        self._own = Clock(self.stage.time_limit_s, spent)
        self.clock = Clock(min(self.stage.time_limit_s, spent + journal.clock.left_s), spent)
        """What the agent is told: the run may end before the stage would."""
        self.has_deliverable = self.stage.kind in FILES
        self._workspace = journal.folder.workspace(name)
        self._earlier = Earlier(journal.state, journal.folder, self.stage.round)
        parent = self.stage.builds_on
        is_there = parent and parent in self._earlier.names
        self.starting_files = journal.folder.workspace(parent) if parent and is_there else None

    @property
    def variables(self) -> dict[str, str]:
        return {"ENVLAB_STAGE": self.stage.kind, "ENVLAB_ROUND": str(self.stage.round)}

    def export(self, scratch: Path) -> dict[str, Path]:
        return self._earlier.export(Path(tempfile.mkdtemp(dir=scratch), "history"))

    async def oversee(self, work: Callable[[], Awaitable[None]], mailbox: Mailbox) -> str:
        """Let the agent work until it has delivered or its time is up. Returns a reason, if any."""
        await first(self._until_delivered(work, mailbox), self._own.until_left(0))
        limit = format_duration(self.stage.time_limit_s)
        return "" if self._own.left_s else f"The stage's time limit of {limit} is up."

    async def deliverable(self) -> str | None:
        with suppress(Invalid):
            return await self._read() if self.has_deliverable else None
        return None

    async def _until_delivered(self, work: Callable[[], Awaitable[None]], mailbox: Mailbox) -> None:
        for attempt in range(1, MOST_TRIES + 1):
            await work()
            try:
                if self.has_deliverable:
                    await self._read()
                return
            except Invalid as problem:
                if attempt == MOST_TRIES:
                    raise LabError(f"After {attempt} tries, {problem}.") from None
                mailbox.post("lab", f"Your deliverable is sent back: {problem}. Mend it.")

    async def _read(self) -> str:
        given = self.stage, self._workspace, self._earlier.names
        return await asyncio.to_thread(read_deliverable, *given)
