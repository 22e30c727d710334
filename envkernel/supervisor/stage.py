"""What a session has when it is a stage of a protocol: its own clock, a past and a deliverable."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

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
    def __init__(self, stage: Stage, name: str, journal: Journal, scratch: Path) -> None:
        before = journal.state.sessions.get(name)
        self.stage = (before and before.stage) or stage  # A resume keeps the first terms.
        spent = before.spent_s if before else 0.0
        self._own = Clock(self.stage.time_limit_s, spent)
        self.clock = Clock(min(self.stage.time_limit_s, spent + journal.clock.left_s), spent)
        """What the agent is told: the run may end before the stage would."""
        self.has_deliverable = self.stage.kind in FILES
        self._workspace = journal.folder.workspace(name)
        self._earlier = Earlier(journal.state, journal.folder, self.stage.round)
        self._exported = scratch / "history" / name
        parent = self.stage.builds_on
        is_there = parent and parent in self._earlier.names
        self.starting_files = journal.folder.workspace(parent) if parent and is_there else None

    @property
    def variables(self) -> dict[str, str]:
        return {"ENVLAB_STAGE": self.stage.kind, "ENVLAB_ROUND": str(self.stage.round)}

    def export(self) -> dict[str, Path]:
        """The mounts of /history. They last until `close`."""
        return self._earlier.export(self._exported)

    def close(self) -> None:
        shutil.rmtree(self._exported, ignore_errors=True)

    def extend(self, seconds: float) -> None:
        for clock in (self._own, self.clock):
            clock.extend(seconds)

    async def until_time_is_up(self) -> str:
        await self._own.until_left(0)
        return f"The stage's time limit of {format_duration(self._own.limit_s)} is up."

    async def deliverable(self) -> str | None:
        with suppress(Invalid):
            return await self._read() if self.has_deliverable else None
        return None

    async def until_delivered(self, work: Callable[[], Awaitable[None]], mailbox: Mailbox) -> None:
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
