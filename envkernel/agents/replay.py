"""The agent behind `envlab replay`: it repeats a recorded session's actions, without a model."""

import asyncio
import shlex
import signal
from contextlib import suppress
from pathlib import Path

from envkernel.host.aio import cancel
from envkernel.protocols.registry import recorded_protocol
from envkernel.sandbox.streams import follow, in_shell
from envkernel.session.agent import AgentOptions, Capabilities
from envkernel.session.view import SessionView
from judge.ledger.home import RunFolder
from judge.ledger.reader import LedgerReader
from judge.views.steps import Step, steps_of

_LAST_FOLDER = "/tmp/.envlab-cwd"
_SLACK_S = 2.0


class ReplayAgent:
    def __init__(self, argument: str, options: AgentOptions) -> None:
        """`argument` is the session's folder."""
        folder = Path(argument)
        run = RunFolder(folder.parents[1])
        state = LedgerReader(run).current()
        stage = state.sessions[folder.name].stage
        inputs = None
        if stage:
            rules = recorded_protocol(run, state.started).rules_for(stage)
            inputs = rules.inputs_of(stage, state, run)
        self.capabilities = Capabilities(is_attended=False, inputs=inputs)
        self._steps = steps_of(run, folder.name)

    async def work(self, session: SessionView) -> None:
        background: list[asyncio.Task[None]] = []
        try:
            for step in self._steps:
                if step.after_resume:
                    await cancel(*background)
                    await session.restart()
                if step.action.kind != "shell":
                    await _cell(session, step)
                    continue
                background.append(asyncio.create_task(_shell(session, step)))
                # Where the model went on while a command ran, so do we.
                left_after = None if step.left_after_s is None else step.left_after_s + _SLACK_S
                await asyncio.wait(background[-1:], timeout=left_after)
            await asyncio.gather(*background, return_exceptions=True)
        finally:
            await cancel(*background)


def _allowance(step: Step) -> float:
    """An action that was killed gets the time that it had. Others may be slower today."""
    return step.seconds + _SLACK_S if step.was_killed else 3 * step.seconds + 60


async def _cell(session: SessionView, step: Step) -> None:
    if step.action.kind == "tool" and step.status != "ok":
        # The CLI refused this edit, perhaps for a reason of its own. It must not happen now.
        session.transcript.begin("tool", step.action.code, tool=step.action.tool).end(step.status)
    else:
        cells = session.human_cells if step.by_a_person else session.cells
        await cells.run(step.action.code, _allowance(step), limit=1)


async def _shell(session: SessionView, step: Step) -> None:
    cwd = step.action.cwd
    enter = f"cd {shlex.quote(cwd)}" if cwd else f'cd "$(cat {_LAST_FOLDER} || echo .)"'
    script = f"{{ {enter}; }} 2>/dev/null; trap 'pwd > {_LAST_FOLDER}' EXIT; {step.action.code}"
    action = session.transcript.begin("shell", step.action.code, tool=step.action.tool, cwd=cwd)
    try:
        process = await (await session.sandbox()).exec(in_shell(script))
        process.stdin.close()
        with suppress(TimeoutError):
            returncode = await asyncio.wait_for(follow(process, action.write), _allowance(step))
            action.end("ok" if returncode == 0 else "error")
            return
        process.signal(signal.SIGKILL)
    finally:
        action.end("killed")
