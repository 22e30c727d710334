"""Lead an agent through a task's steps: one container, and a new conversation for each."""

import asyncio
import signal
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from envkernel.grading.steps import Steps
from envkernel.host.aio import cancel, first
from envkernel.recording.clock import Clock
from envkernel.recording.stop import Outcome
from envkernel.sandbox.base import CannotStart, SandboxError
from envkernel.sandbox.controls import controls_of
from envkernel.session.agent import Agent
from envkernel.session.submissions import Submissions
from envkernel.session.view import SessionView
from envkernel.session.waiting import standing_still
from judge.errors import LabError, MachineFault
from judge.units import format_duration


class StepGuide:
    def __init__(
        self,
        steps: Steps,
        submissions: Submissions,
        run_clock: Clock,
        outcome_of: Callable[[Exception], Outcome],
        solution: Path | None,
    ) -> None:
        """`solution` is the folder that is shown to the agent `reference`."""
        self.steps = steps
        self.clock: Clock | None = None
        """The current step's."""
        self._submissions = submissions
        self._run_clock = run_clock
        self._outcome_of = outcome_of
        self._solution = solution

    async def lead(self, agent: Agent, session: SessionView) -> None:
        """The last step is closed by the session's final verdict."""
        steps = self.steps
        while not steps.is_over and await self._begin(session):
            await self._work(agent, session)
            if steps.is_last:
                return
            async with standing_still(self._run_clock):
                await self._close(session)

    async def _begin(self, session: SessionView) -> bool:
        steps = self.steps
        sandbox = await session.sandbox()
        if self._solution:
            steps.show_solution(self._solution)
        if steps.progress.began_s is not None:  # It is resumed.
            return True
        session.transcript.notice(f"The step '{steps.current.name}' begins.")
        session.memory.forget()
        try:
            async with standing_still(self._run_clock):
                await steps.set_up(sandbox)
        except SandboxError as error:
            problem = f"The step '{steps.current.name}' could not be set up. {error}"
            if not steps.progress.step:  # No agent has touched the container yet.
                raise CannotStart(problem) from None
            session.transcript.notice(problem)
            steps.note(phase="over")
            return False
        steps.note(began_s=session.clock.elapsed_s)
        return True

    async def _work(self, agent: Agent, session: SessionView) -> None:
        step = self.steps.current
        spent_s = session.clock.elapsed_s - (self.steps.progress.began_s or 0)
        clock = self.clock = session.clock.part(
            min(step.time, spent_s + session.clock.left_s), spent_s
        )
        task = replace(session.briefing.task, brief=self.steps.brief)
        view = replace(session, briefing=replace(session.briefing, task=task), clock=clock)
        deadline_s = session.clock.elapsed_s + step.time - spent_s
        work = asyncio.create_task(agent.work(view))
        try:
            await first(work, session.clock.until_elapsed(deadline_s))
            if not work.done():
                session.transcript.notice(f"The step's {format_duration(step.time)} are up.")
        except LabError as error:
            if self.steps.is_last or self._outcome_of(error).fault:
                raise
            session.transcript.notice(f"The agent failed in this step. {error}")
        finally:
            await cancel(work)

    async def _close(self, session: SessionView) -> None:
        await session.kernel.signal(signal.SIGKILL)
        await controls_of(await session.sandbox()).end_commands()
        for message in session.mailbox.waiting:
            if message.author == "lab":  # It was for the conversation that has ended.
                session.mailbox.confirm(message)
        self.steps.close()
        verdict = await self._submissions.grade_unasked()
        if verdict.fault:
            raise MachineFault(verdict.detail)
        self.steps.go_on_after(verdict)
