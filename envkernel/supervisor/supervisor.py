"""A run from its first event to its report."""

import asyncio
import json
import logging
import re
from pathlib import Path
from typing import Any

from envkernel.agents.base import AgentOptions
from envkernel.agents.client import JupyterClient
from envkernel.agents.registry import load_agent
from envkernel.aio import cancel, first
from envkernel.grading.judge import Judge
from envkernel.grading.offline import keep_figure
from envkernel.sandbox.site import Site
from envkernel.supervisor.journal import Journal
from envkernel.supervisor.plan import MAIN, Plan
from envkernel.supervisor.protocol import execute_protocol
from envkernel.supervisor.rpc import Announce, Operations, Server
from envkernel.supervisor.session import Outcome, Services, Session
from judge.errors import BadInput, LabError
from judge.ledger.events import Ending, RunEnded
from judge.ledger.home import RunFolder
from judge.ledger.state import score_of
from judge.ledger.store import Store
from judge.units import format_duration

log = logging.getLogger("envlab")

_PROTOCOL_GRACE_S = 5.0
"""How long a protocol may go on after the run's end, to finish its notebook."""


async def supervise(plan: Plan, scratch: Path, announce: Announce) -> None:
    """Raises LabError, having written nothing, if the run cannot start."""
    control, folder = scratch / "ctl", plan.home.new_run()
    started = plan.first_event(control)
    plan.home.create()
    site = Site(plan.task, plan.backend, plan.home, scratch)
    async with Judge(site, Store(folder.store)) as judge:
        journal = Journal(folder, started)
        cut_short = asyncio.get_running_loop().create_future()
        services = Services(journal, site, judge, scratch, plan.starting_files, cut_short)
        supervisor = Supervisor(plan, services, control)
        async with Server(supervisor.operations).listening(control):
            announce(control, folder.path, folder.log)
            status, reason = await supervisor.run()
            await journal.commit(RunEnded(status=status, reason=reason))
        if (shown := journal.state.best or journal.state.final) and shown.digest:
            await keep_figure(judge, folder, shown.digest)
    _publish(plan, folder)
    journal.close()


class Supervisor:
    """Decides when a run ends, and answers its control socket."""

    def __init__(self, plan: Plan, services: Services, control: Path) -> None:
        self._plan = plan
        self._services = services
        self._journal = services.journal
        self._control = control
        self._sessions: dict[str, asyncio.Task[Outcome]] = {}
        self._refused = False
        self.operations: Operations = {"time": self._journal.clock.read, "stop": self._stop}
        if plan.protocol:
            self.operations = {**self.operations, "session": self._session}
        else:
            client = JupyterClient()
            session = Session(MAIN, services, plan.agent, _session_env(plan.seed, {}))
            self._sessions[MAIN] = asyncio.create_task(session.run(client))
            self.operations = {
                **self.operations,
                **session.kernel.operations,
                "release": client.release,
            }

    async def run(self) -> Outcome:
        cut_short = self._services.cut_short
        lead = asyncio.create_task(self._lead())
        watch = asyncio.create_task(self._watch())
        try:
            await first(lead, cut_short)
            if lead.done():
                self._cut_short("stopped", "The protocol has ended.")  # It may have left sessions.
                await asyncio.gather(*self._sessions.values())
                return lead.result()
            outcomes = await asyncio.gather(*self._sessions.values())
            if outcomes:
                await asyncio.wait([lead], timeout=_PROTOCOL_GRACE_S)
            # A run whose work was all done when its time ran out has finished.
            work_was_lost = self._refused or cut_short.result() in outcomes
            return lead.result() if lead.done() and not work_was_lost else cut_short.result()
        except Exception as error:
            log.exception("The supervisor failed")
            self._cut_short("failed", str(error))
            await asyncio.gather(*self._sessions.values(), return_exceptions=True)
            return "failed", f"The supervisor failed: {error}"
        finally:
            await cancel(lead, watch)

    async def _lead(self) -> Outcome:
        plan = self._plan
        if plan.protocol is None:
            return await asyncio.shield(self._sessions[MAIN])
        parameters = {"agent": plan.agent, "seed": plan.seed, "params": plan.params}
        output = self._journal.folder.protocol_notebook
        try:
            await execute_protocol(plan.protocol, parameters, output, self._control)
        except LabError as error:
            return "failed", str(error)
        return "finished", ""

    async def _watch(self) -> None:
        clock = self._journal.clock
        try:
            await first(clock.expired(), self._journal.keep())
        except LabError as error:
            self._cut_short("failed", str(error))
        self._cut_short("out_of_time", f"The time limit of {format_duration(clock.limit_s)} is up.")
        await self._journal.keep()

    def _cut_short(self, status: Ending, reason: str) -> None:
        if not self._services.cut_short.done():
            self._services.cut_short.set_result((status, reason))

    async def _stop(self) -> None:
        self._cut_short("stopped", "The run was stopped.")

    async def _session(
        self, name: str, agent: str, seed: int, params: dict[str, Any]
    ) -> dict[str, Any]:
        """Run a session to its end. Asked again by the same name, give the same result."""
        if name not in self._sessions:
            if not re.fullmatch(r"\w[\w.-]{0,63}", name):
                raise BadInput(f"'{name}' cannot name a session. Use letters, digits and . - _")
            if self._services.cut_short.done():
                self._refused = True
                raise LabError(self._services.cut_short.result()[1])
            worker = load_agent(agent, AgentOptions(self._plan.task, seed, params))
            session = Session(name, self._services, agent, _session_env(seed, params))
            self._sessions[name] = asyncio.create_task(session.run(worker))
        status, reason = await asyncio.shield(self._sessions[name])
        state = self._journal.state.sessions[name]
        scores = {"best_score": score_of(state.best), "final_score": score_of(state.final)}
        return {"name": name, "status": status, "reason": reason, **scores}


def _session_env(seed: int | None, params: dict[str, Any]) -> dict[str, str]:
    seeded = {} if seed is None else {"ENVLAB_SEED": str(seed)}
    return seeded | {"ENVLAB_PARAMS": json.dumps(params)}


def _publish(plan: Plan, folder: RunFolder) -> None:
    """Write what derives from the ledger. All of it can be made again, so a failure only warns."""
    from judge.ledger import database
    from judge.report import write_report

    for step in (lambda: database.publish(plan.home, folder), lambda: write_report([folder])):
        try:
            step()
        except (LabError, OSError) as error:
            log.warning("%s", error)
