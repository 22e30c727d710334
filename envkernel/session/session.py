"""One agent or person, in one sandbox with one workspace, from start to final verdict."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from envkernel.host.aio import cancel, first
from envkernel.host.rpc import Operations, Server
from envkernel.recording.transcript import Transcript
from envkernel.sandbox.base import Gpu, Sandbox
from envkernel.session.agent import Agent, programs_of
from envkernel.session.cells import Cells
from envkernel.session.human import CHANNEL, Visitor
from envkernel.session.iopub import Recorder
from envkernel.session.kernel import KernelHost
from envkernel.session.mailbox import Mailbox
from envkernel.session.memory import Memory
from envkernel.session.parameters import injected_parameters
from envkernel.session.rules import Terms
from envkernel.session.sandbox import Bench
from envkernel.session.services import Outcome, Services, cut_short
from envkernel.session.setup import Outfit
from envkernel.session.submissions import Desk
from envkernel.session.tools.gpu import LeasedCommands, refuse_nested
from envkernel.worlds.player import Seat
from judge.errors import BadInput, LabError
from judge.ledger.events import Author, Ending, ParametersSet, SessionEnded, SessionStarted
from judge.ledger.state import SessionState
from judge.views.notebook import write_notebook
from judge.worlds.options import Place

log = logging.getLogger("envlab")

_MOST_REQUESTS = 64


class Session:
    """An agent works through the attributes that have no underscore."""

    def __init__(
        self,
        name: str,
        services: Services,
        label: str,
        seed: int | None,
        params: dict[str, Any],
        terms: Terms,
        place: Place | None,
    ) -> None:
        journal, task = services.journal, services.site.task
        author: Author = "human" if label == "human" else "agent"
        self.name = name
        self.scratch = services.scratch
        self.started = journal.state.started
        self.terms = terms
        self.place = place
        self.clock = terms.clock
        self.gateway = services.gateway
        self.before_request: Callable[[], Awaitable[None]] | None = None
        """Awaited before each use of the `lab` tool."""
        self.transcript = Transcript(journal, name, task.manifest.environment.output)
        self._services = services
        self._journal = journal
        self._has_no_sandbox = False
        env = {"ENVLAB_PARAMS": json.dumps(params)}
        env |= {} if seed is None else {"ENVLAB_SEED": str(seed)}
        self._outfit = Outfit(services, self.transcript, env, terms.backdrop)
        self._bench = Bench(self._start_sandbox)
        self._leased = LeasedCommands(self.transcript, services.site, self._start_with)
        on_cell = self._note_parameters if label == "papermill" else None
        self.cells = self._new_cells(Recorder(self.transcript, author, on_cell))
        self.kernel = self.cells.kernel
        self.memory = Memory(journal, name)
        self.mailbox = Mailbox(self.transcript, self._catch_up)
        self._desk = Desk(services, name, self._outfit.installs, self._catch_up, self._bench)
        self._seat = Seat(services, place, self._desk) if place else None
        # Beside an agent, a person gets a kernel of their own, which the agent never keeps busy.
        beside = Recorder(self.transcript, "human"), {"ENVLAB_CHANNEL": CHANNEL}
        persons = self.cells if author == "human" else self._new_cells(*beside)
        self.visitor = Visitor(persons, self._desk, self.transcript)
        self._own_tools = {**self._tools(author), **self.mailbox.tools}
        visitors = Server(self._tools("human"), _MOST_REQUESTS, self.visitor.require_presence)
        self._channels = {
            "lab": Server(self._own_tools, _MOST_REQUESTS, self._prepare_request).handle,
            CHANNEL: visitors.handle,
            "gpu": self._leased.handle,
        }
        journal.record(
            SessionStarted(session=name, agent=label, stage=terms.stage, seed=seed, place=place)
        )

    @property
    def state(self) -> SessionState:
        return self._journal.state.sessions[self.name]

    @property
    def has_more_to_do(self) -> bool:
        """Whether a model that ends its turn is told to go on."""
        return not self.terms.has_deliverable and not (self._seat and self._seat.is_spent)

    async def restart(self) -> None:
        """Kill the sandbox. The next use starts a new one."""
        await (await self.sandbox()).kill()
        await self.kernel.settle()
        await self.visitor.leave()

    async def sandbox(self) -> Sandbox:
        return await self._bench.sandbox()

    async def run(self, agent: Agent) -> Outcome:
        """Let the agent work until it ends or the run does. Then kill, grade and record."""
        self._outfit.programs = programs_of(agent)
        work = asyncio.create_task(self._work(agent))
        is_graded = self.terms.stage is None or self.terms.stage.is_graded
        has_files = is_graded and not self._seat
        snapshots = [asyncio.create_task(self._desk.take_snapshots())] if has_files else []
        status, reason, was_cut = await self._await_end(work)
        self._desk.open = False
        work.cancel()
        closing = self._bench.close(reason or "The session is over.")
        await asyncio.gather(closing, self._leased.close())
        await cancel(work, *snapshots)
        await self.kernel.settle()
        await self.visitor.leave()
        await self._outfit.close()
        if self._seat:
            await self._seat.leave(for_good=not was_cut)
        await self._desk.close(grade_workspace=is_graded)
        await self._journal.commit(
            SessionEnded(
                session=self.name,
                status=status,
                reason=reason,
                cut_short=was_cut,
                deliverable=await self.terms.deliverable(),
            )
        )
        try:
            await asyncio.to_thread(write_notebook, self._journal.folder, self.name)
        except OSError as error:
            log.warning("The notebook of session %s could not be written: %s", self.name, error)
        return status, reason

    async def _await_end(self, work: asyncio.Task[Outcome]) -> tuple[Ending, str, bool]:
        """How the session ends, and whether that is the run's doing."""
        timer = asyncio.create_task(self.terms.until_time_is_up())
        await first(work, self._services.cut_short, timer)
        late = timer.result() if timer.done() else None
        await cancel(timer)
        if work.done() and not self._has_no_sandbox:
            return *work.result(), False
        return ("finished", late, False) if late else (*self._services.cut_short.result(), True)

    async def _work(self, agent: Agent) -> Outcome:
        async def work() -> None:
            await agent.work(self)
            await self.cells.recorder.catch_up()

        try:
            await self.terms.until_delivered(work, self.mailbox)
        except (LabError, OSError) as error:
            return "failed", str(error)
        except Exception as error:
            log.exception("The agent of session %s failed", self.name)
            return "failed", f"The agent failed: {error!r}"
        return "finished", ""

    async def _start_sandbox(self) -> Sandbox:
        try:
            return await self._outfit.start(self._channels)
        except LabError as error:
            if self.terms.stage:  # Every stage to come would be used up the same way.
                self._has_no_sandbox = True
                cut_short(self._services.cut_short, "failed", str(error))
            raise

    async def _start_with(self, gpus: Sequence[Gpu]) -> Sandbox:
        async def refuse(*_: object, **__: object) -> None:
            raise LabError("The judge may need this GPU. Submit once the command has ended.")

        tools = Server({**self._own_tools, "submit": refuse, "verdict": refuse}, _MOST_REQUESTS)
        return await self._outfit.start({"lab": tools.handle, "gpu": refuse_nested}, gpus)

    def _new_cells(self, recorder: Recorder, env: dict[str, str] | None = None) -> Cells:
        limit = self.transcript.output_limit
        return Cells(KernelHost(self._bench, self.scratch, limit, recorder, env), recorder)

    def _tools(self, author: Author) -> Operations:
        async def submit(message: object = "", wait: bool = True) -> Any:
            return await self._desk.submit(author, message, wait)

        async def world(do: object, actions: object = ()) -> Any:
            if self._seat is None:
                raise BadInput("This task is not a world. Send your files with `lab submit`.")
            return await self._seat.request(author, do, actions)

        desk: Operations = {
            "scores": self._desk.scores,
            "verdict": self._desk.verdict,
            "world": world,
        }
        return {"submit": submit, **desk, "time": self.clock.read, **self._outfit.tools}

    async def _prepare_request(self) -> None:
        if self.before_request:
            await self.before_request()

    def _catch_up(self) -> None:
        self.cells.recorder.drain()
        self.visitor.cells.recorder.drain()
        self.transcript.flush()

    def _note_parameters(self, code: str) -> None:
        if (params := injected_parameters(code)) and len(self._journal.state.injected) < 1000:
            self._journal.record(ParametersSet(params=params))
