"""A session's life, from its start to its final verdict."""

import asyncio
import logging

from envkernel.host.aio import cancel, first
from envkernel.recording.stop import Outcome, StopSignal
from envkernel.recording.writer import LedgerWriter
from envkernel.session.agent import Agent
from envkernel.session.parts import SessionParts
from envkernel.session.spec import SessionSpec
from judge.errors import LabError
from judge.ledger.events import SessionEnded
from judge.views.notebook import write_notebook

log = logging.getLogger("envlab")

_IS_LIVE = (
    "Programs are still running, so the last verdict is taken beside them, and not on a copy."
)


class Session:
    def __init__(
        self, spec: SessionSpec, parts: SessionParts, ledger: LedgerWriter, stop: StopSignal
    ) -> None:
        self.name = spec.name
        self.rules = spec.rules
        self.parts = parts
        self._ledger = ledger
        self._stop = stop
        ledger.record(spec.first_event())

    async def run(self, agent: Agent) -> Outcome:
        """Let the agent work until it ends or the run does. Then kill, grade and record."""
        parts = self.parts
        work = asyncio.create_task(self._work(agent))
        watching = asyncio.create_task(parts.scoring.watch())
        outcome, by_the_run = await self._await_end(work)

        # Nothing may be graded until every process that could still write to it is dead.
        parts.submissions.open = False
        work.cancel()
        reason = outcome.reason or "The session is over."
        live = parts.submissions.live = await parts.live.begin(outcome, reason)
        if live:  # The one exception, which the task must waive.
            parts.transcript.notice(_IS_LIVE)
        else:
            await asyncio.gather(parts.sandbox.close(reason), parts.gpu.close())
        await cancel(work, watching)
        await parts.cells.kernel.settle()
        await parts.human.leave()
        await parts.setup.close_ways_out()
        if not live:
            await parts.setup.close()
        if parts.guide:
            parts.guide.steps.close()
        await parts.scoring.finish(may_resume=by_the_run)
        await parts.submissions.settle()
        if live:
            await parts.sandbox.close(reason)
            await parts.setup.close()
            await parts.live.restore_brief()
        await parts.held_gpus.release()

        await self._record_end(outcome, by_the_run)
        return outcome

    async def _await_end(self, work: asyncio.Task[Outcome]) -> tuple[Outcome, bool]:
        """How the session ends, and whether that is the run's doing."""
        timer = asyncio.create_task(self.rules.until_time_is_up())
        await first(work, self._stop, timer)
        time_is_up = timer.result() if timer.done() else None
        await cancel(timer)
        if work.done() and work.result().fault:
            self._stop.send(*work.result())
        elif work.done():
            return work.result(), False
        elif time_is_up:
            return Outcome("finished", time_is_up), False
        return self._stop.result(), True

    async def _work(self, agent: Agent) -> Outcome:
        async def work() -> None:
            if self.parts.guide:
                await self.parts.guide.lead(agent, self.parts.view())
            else:
                await agent.work(self.parts.view())
            await self.parts.cells.recorder.catch_up()

        try:
            await self.rules.until_delivered(work, self.parts.mailbox)
        except Exception as error:
            if not isinstance(error, LabError | OSError):
                log.exception("The agent of session %s failed", self.name)
            return self.parts.outcome_of(error)
        return Outcome("finished")

    async def _record_end(self, outcome: Outcome, by_the_run: bool) -> None:
        ended = SessionEnded(
            session=self.name,
            status=outcome.status,
            reason=outcome.reason,
            cut_short=by_the_run,
            deliverable=await self.rules.deliverable(),
        )
        await self._ledger.commit(ended)
        try:
            await asyncio.to_thread(write_notebook, self._ledger.folder, self.name)
        except OSError as error:
            log.warning("The notebook of session %s could not be written: %s", self.name, error)
