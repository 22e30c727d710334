"""A session's terms. A stage of a protocol has its own clock, a past, and maybe a deliverable."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress

from envkernel.protocols.practice.playbooks import FILE, Playbooks
from envkernel.protocols.rounds.deliverables import read_deliverable, read_file
from envkernel.recording.clock import Clock
from envkernel.recording.writer import LedgerWriter
from envkernel.session.inputs import StageInputs
from envkernel.session.mailbox import Mailbox
from judge import Invalid
from judge.errors import LabError
from judge.ledger.events import Stage
from judge.units import format_duration

MOST_TRIES = 3

Work = Callable[[], Awaitable[None]]


class SessionRules:
    """Those of a session that has the run to itself."""

    stage: Stage | None = None
    has_deliverable = False

    def __init__(self, clock: Clock, inputs: StageInputs | None) -> None:
        self.clock = clock
        self.inputs = inputs

    def extend(self, seconds: float) -> None:
        """Its clock is the run's, which has the time already."""

    async def until_time_is_up(self) -> str:
        """Returns the reason."""
        return await asyncio.Future()

    async def until_delivered(self, work: Work, mailbox: Mailbox) -> None:
        await work()

    async def deliverable(self) -> str | None:
        return None


class StageRules(SessionRules):
    stage: Stage
    inputs: StageInputs

    def __init__(self, stage: Stage, name: str, ledger: LedgerWriter) -> None:
        before = ledger.state.sessions.get(name)
        self.stage = (before and before.stage) or stage  # A resume keeps the first terms.
        self.has_deliverable = self.stage.has_deliverable
        spent = before.spent_s if before else 0.0
        self._own = Clock(self.stage.time_limit_s, spent)
        self._workspace = ledger.folder.workspace(name)
        # The agent is told of the earlier of two deadlines: the run may end before the stage.
        told = Clock(min(self.stage.time_limit_s, spent + ledger.clock.left_s), spent)
        super().__init__(told, StageInputs(self.stage, ledger.state, ledger.folder))

    def extend(self, seconds: float) -> None:
        for clock in (self._own, self.clock):
            clock.extend(seconds)

    async def until_time_is_up(self) -> str:
        await self._own.until_left(0)
        return f"The stage's time limit of {format_duration(self._own.limit_s)} is up."

    async def until_delivered(self, work: Work, mailbox: Mailbox) -> None:
        tries = MOST_TRIES if self.stage.must_deliver else 1
        for attempt in range(1, tries + 1):
            await work()
            try:
                await self._read()
                return
            except Invalid as problem:
                if attempt == tries:
                    raise LabError(
                        f"After {attempt} tries, " * (tries > 1) + f"{problem}."
                    ) from None
                mailbox.post("lab", f"Your deliverable is sent back: {problem}. Mend it.")

    async def deliverable(self) -> str | None:
        with suppress(Invalid):
            return await self._read()
        return None

    async def _read(self) -> str | None:
        earlier, workspace = self.inputs.earlier, self._workspace
        if not self.has_deliverable:
            return None
        if not isinstance(earlier, Playbooks):
            return await asyncio.to_thread(read_deliverable, self.stage, workspace, earlier.names)
        if not self.stage.must_deliver and not os.path.lexists(workspace / FILE):
            return None
        return earlier.revised_by(await asyncio.to_thread(read_file, workspace, FILE))
