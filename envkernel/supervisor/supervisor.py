"""A run at work: its protocol, its sessions, its deadline and its control socket."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from envkernel.agents.client import JupyterClient
from envkernel.host.aio import cancel, first
from envkernel.models.prices import parse_cost
from envkernel.session.agent import Agent, reads_prompts
from envkernel.session.human import HumanAccess
from envkernel.session.mailbox import checked
from envkernel.session.rules import SessionRules, StageRules
from envkernel.session.services import Outcome, Services, cut_short
from envkernel.session.session import Session
from envkernel.supervisor.notebooks import execute_protocol
from envkernel.supervisor.plan import MAIN, Plan, duration
from judge.errors import BadInput, LabError, suggest
from judge.ledger.events import BudgetExtended, Ending, NotebookOpened, Stage
from judge.ledger.state import score_of
from judge.units import format_duration
from judge.worlds.options import RoleAssignment

log = logging.getLogger("envlab")

_FIRST_ANSWER_S = 30.0
_PROTOCOL_GRACE_S = 5.0
"""How long a protocol may go on after the run's end, to finish its notebook."""


class Supervisor:
    """Decides when a run ends, and answers its control socket."""

    def __init__(self, plan: Plan, services: Services, control: Path) -> None:
        self._plan = plan
        self._services = services
        self._ledger = services.ledger
        self._control = control
        self._sessions: dict[str, asyncio.Task[Outcome]] = {}
        self._begun: dict[str, Session] = {}
        self._session_began = asyncio.Event()
        self._refused = False
        self.operations: dict[str, Callable[..., Awaitable[Any]]] = {
            "time": self._ledger.clock.read,
            "stop": self._stop,
            "say": self._say,
            "extend": self._extend,
            "submit": self._submit,
            "run_cell": self._run_cell,
            "interrupt": self._interrupt,
            "model_works": self._model_works,
        }
        if plan.protocol:
            self.operations["session"] = self._session
        else:
            client = JupyterClient()
            session = self._begin(MAIN, plan.agent, client, plan.seed, {})
            self.operations |= {**session.kernel.operations, "release": client.release}
            self.operations["join_kernel"] = self._join_kernel

    async def run(self) -> Outcome:
        ending = self._services.cut_short
        lead = asyncio.create_task(self._run_protocol())
        watch = asyncio.create_task(self._watch())
        listen = asyncio.create_task(self._watch_stop_file())
        try:
            await first(lead, ending)
            if lead.done():
                self._cut_short("stopped", "The protocol has ended.")  # It may have left sessions.
                await asyncio.gather(*self._sessions.values())
                return lead.result()
            outcomes = await asyncio.gather(*self._sessions.values())
            if outcomes:
                await asyncio.wait([lead], timeout=_PROTOCOL_GRACE_S)
            # A run whose work was all done when its time ran out has finished.
            work_was_lost = self._refused or ending.result() in outcomes
            return lead.result() if lead.done() and not work_was_lost else ending.result()
        except Exception as error:
            log.exception("The supervisor failed")
            self._cut_short("failed", str(error))
            await asyncio.gather(*self._sessions.values(), return_exceptions=True)
            return "failed", f"The supervisor failed: {error}"
        finally:
            await cancel(lead, watch, listen)

    async def _run_protocol(self) -> Outcome:
        plan = self._plan
        if plan.protocol is None:
            return await asyncio.shield(self._sessions[MAIN])
        parameters: dict[str, Any] = {"agent": plan.agent, "seed": plan.seed, "params": plan.params}
        if plan.options:
            parameters |= {"options": plan.options, "writes": reads_prompts(plan.first_agent)}
        if plan.protocol in ("roles", "practice"):
            parameters |= {"roles": plan.roles, "world": plan.world and plan.world.model_dump()}
        output = self._ledger.folder.protocol_notebook
        try:
            await execute_protocol(plan.protocol, parameters, output, self._control)
        except LabError as error:
            return "failed", str(error)
        return "finished", ""

    async def _watch(self) -> None:
        clock = self._ledger.clock
        try:
            await first(clock.until_left(0), self._ledger.keep())
        except LabError as error:
            self._cut_short("failed", str(error))
        self._cut_short("out_of_time", f"The time limit of {format_duration(clock.limit_s)} is up.")
        await self._ledger.keep()

    async def _watch_stop_file(self) -> None:
        """Another machine shares the run's folder, but cannot reach its socket."""
        while not self._ledger.folder.stop_request.exists():
            await asyncio.sleep(1)
        await self._stop()

    def _cut_short(self, status: Ending, reason: str) -> None:
        cut_short(self._services.cut_short, status, reason)

    async def _stop(self) -> None:
        self._cut_short("stopped", "The run was stopped.")

    async def _extend(self, time: str | float | None, cost: str | float | None) -> None:
        clock, cost_limit = self._ledger.clock, self._ledger.state.supervised.cost_limit_usd
        if time is None and cost is None:
            raise BadInput("Give the time or the money to add.")
        seconds = duration(time, "The time to add") or 0
        if cost is not None:
            if cost_limit is None:
                raise BadInput("This run has no cost limit to raise.")
            cost_limit = round(cost_limit + parse_cost(cost, "The money to add"), 12)
        if self._services.cut_short.done():
            raise LabError("The run is ending. Resume it with the extra budget.")
        totals = BudgetExtended(time_limit_s=clock.limit_s + seconds, cost_limit_usd=cost_limit)
        self._ledger.record(totals)
        clock.extend(seconds)
        for session in self._begun.values():
            session.rules.extend(seconds)

    async def _say(self, text: str, session: str | None = None) -> dict[str, int]:
        """Send a person's message to one session or all that are at work. Returns each `seq`."""
        chosen = await self._at_work(session)
        return {each.name: each.mailbox.post("human", checked(text)).seq for each in chosen}

    async def _submit(self, session: str) -> dict[str, Any]:
        return await (await self._human(session)).submit()

    async def _run_cell(self, session: str, code: str) -> None:
        await (await self._human(session)).run_cell(code)

    async def _interrupt(self, session: str) -> None:
        await (await self._human(session)).interrupt()

    async def _join_kernel(self, notebook: str) -> dict[str, Any]:
        """A person's notebook connects to their kernel, which may be running from before."""
        if notebook != self._ledger.state.notebook:
            self._ledger.record(NotebookOpened(path=notebook))
        return await (await self._at_work(MAIN))[0].kernel.ensure()

    async def _human(self, name: str) -> HumanAccess:
        return (await self._at_work(name))[0].human

    async def _at_work(self, name: str | None) -> list[Session]:
        """The session of that name, or with None all that are at work; but never none."""
        await first(self._session_began.wait(), self._services.cut_short)
        working = [each for each, task in self._sessions.items() if not task.done()]
        if self._services.cut_short.done() or not working:
            raise LabError("No session is at work any more.")
        if name is not None and name not in working:
            raise BadInput(f"No session '{name}' is at work. {suggest(name, working)}")
        return [self._begun[each] for each in working if name in (None, each)]

    async def _model_works(self) -> None:
        """Return once the provider has accepted a request, or the run is ending, or it is slow."""
        if gateway := self._services.gateway:
            with suppress(TimeoutError):
                outcome = first(gateway.has_worked.wait(), self._services.cut_short)
                await asyncio.wait_for(outcome, _FIRST_ANSWER_S)
        if self._services.cut_short.done():
            raise LabError("The run is ending.")

    async def _session(
        self,
        name: str,
        agent: str,
        seed: int,
        params: dict[str, Any],
        stage: dict[str, Any] | None = None,
        place: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Run a session to its end. One that has finished, even before a resume, stays so."""
        earlier = self._ledger.state.sessions.get(name)
        if name not in self._sessions and not (earlier and earlier.is_done):
            if not re.fullmatch(r"\w[\w.-]{0,63}", name):
                raise BadInput(f"'{name}' cannot name a session. Use letters, digits and . - _")
            if self._services.cut_short.done():
                self._refused = True
                raise LabError(self._services.cut_short.result()[1])
            worker = self._plan.load_agent(agent, seed, params)
            rules = Stage(**stage) if stage else None, RoleAssignment(**place) if place else None
            self._begin(name, agent, worker, seed, params, *rules)
        if name in self._sessions:
            await asyncio.shield(self._sessions[name])
        state = self._ledger.state.sessions[name]
        scores = {"best_score": score_of(state.best), "final_score": score_of(state.final)}
        ending = {"status": state.status, "reason": state.reason, "deliverable": state.deliverable}
        return {"name": name, **ending, **scores}

    def _begin(
        self,
        name: str,
        label: str,
        agent: Agent,
        seed: int | None,
        params: dict[str, Any],
        stage: Stage | None = None,
        place: RoleAssignment | None = None,
    ) -> Session:
        rules = SessionRules(self._ledger.clock, getattr(agent, "inputs", None))
        if stage:
            rules = StageRules(stage, name, self._ledger)
        if place is None and (world := self._plan.world):
            role = self._plan.roles[0]
            place = RoleAssignment(role=role, players={role: name}, seed=seed or 0, setting=world)
        session = Session(name, self._services, label, seed, params, rules, place)
        self._sessions[name] = asyncio.create_task(session.run(agent))
        self._begun[name] = session
        self._sessions[name].add_done_callback(lambda _: self._begun.pop(name))
        self._session_began.set()
        return session
