"""One agent or person, in one sandbox with one workspace, from start to final verdict."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envkernel.agents.base import Agent, programs_of
from envkernel.aio import cancel, first
from envkernel.grading.judge import Judge
from envkernel.sandbox.base import Program, Sandbox, SandboxError
from envkernel.sandbox.site import Site
from envkernel.supervisor.bench import Bench
from envkernel.supervisor.cells import Cells
from envkernel.supervisor.desk import Desk
from envkernel.supervisor.iopub import Recorder
from envkernel.supervisor.journal import Journal
from envkernel.supervisor.kernels import KernelHost
from envkernel.supervisor.mailbox import Mailbox
from envkernel.supervisor.memory import Memory
from envkernel.supervisor.parameters import injected_parameters
from envkernel.supervisor.rpc import Operations, Server
from envkernel.supervisor.stage import StageKeeper
from envkernel.supervisor.transcript import Transcript
from envkernel.supervisor.visitor import CHANNEL, Visitor
from envkernel.supervisor.workspace import furnish
from judge.errors import LabError
from judge.ledger.events import Author, Ending, ParametersSet, SessionEnded, SessionStarted, Stage
from judge.ledger.notebook import write_notebook
from judge.ledger.state import SessionState
from judge.text import shorten
from judge.units import KB

if TYPE_CHECKING:
    from envkernel.gateway.door import Door
    from envkernel.gateway.gateway import Gateway

log = logging.getLogger("envlab")

Outcome = tuple[Ending, str]

_MOST_REQUESTS = 64


@dataclass(frozen=True)
class Services:
    """What the sessions of a run share."""

    journal: Journal
    site: Site
    judge: Judge
    gateway: "Gateway | None"
    scratch: Path
    starting_files: Path | None
    cut_short: asyncio.Future[Outcome]
    """Done when the run must end, with why."""


class Session:
    """An agent works through the attributes that have no underscore."""

    def __init__(
        self,
        name: str,
        services: Services,
        label: str,
        env: dict[str, str],
        stage: Stage | None = None,
    ) -> None:
        journal, task = services.journal, services.site.task
        author: Author = "human" if label == "human" else "agent"
        self.name = name
        self.scratch = services.scratch
        self._keeper = stage and StageKeeper(stage, name, journal, self.scratch)
        self._has_no_sandbox = False
        self.stage = self._keeper.stage if self._keeper else None
        self.clock = self._keeper.clock if self._keeper else journal.clock
        self.gateway = services.gateway
        self.before_request: Callable[[], Awaitable[None]] | None = None
        """Awaited before each use of the `lab` tool."""
        self._services = services
        self._programs: tuple[Program, ...] = ()
        self._journal = journal
        self._door = _door(services.gateway, name)
        self._env = env | (self._door.variables if self._door else {})
        self._env |= self._keeper.variables if self._keeper else {}
        self._shown: dict[str, Path] = {}
        self._bench = Bench(self._start_sandbox)
        self._furnished = asyncio.create_task(self._furnish())

        self.transcript = Transcript(journal, name, task.manifest.environment.output)
        on_cell = self._note_parameters if label == "papermill" else None
        self.cells = self._new_cells(Recorder(self.transcript, author, on_cell))
        self.kernel = self.cells.kernel
        self.memory = Memory(journal, name)
        self.mailbox = Mailbox(self.transcript, self._catch_up)
        self._desk = Desk(journal, services.judge, name, self._catch_up)
        # Beside an agent, a person gets a kernel of their own, which the agent never keeps busy.
        beside = Recorder(self.transcript, "human"), {"ENVLAB_CHANNEL": CHANNEL}
        persons = self.cells if author == "human" else self._new_cells(*beside)
        self.visitor = Visitor(persons, self._desk, self.transcript)
        tools = {**self._tools(author), **self.mailbox.tools}
        self._channels = {
            "lab": Server(tools, _MOST_REQUESTS, self._prepare_request),
            CHANNEL: Server(self._tools("human"), _MOST_REQUESTS, self.visitor.require_presence),
        }
        journal.record(SessionStarted(session=name, agent=label, stage=self.stage))

    @property
    def state(self) -> SessionState:
        return self._journal.state.sessions[self.name]

    async def restart(self) -> None:
        """Kill the sandbox. The next use starts a new one."""
        await (await self.sandbox()).kill()
        await self.kernel.settle()
        await self.visitor.leave()

    async def sandbox(self) -> Sandbox:
        return await self._bench.sandbox()

    async def run(self, agent: Agent) -> Outcome:
        """Let the agent work until it ends or the run does. Then kill, grade and record."""
        self._programs = programs_of(agent)
        work = asyncio.create_task(self._work(agent))
        status, reason, was_cut = await self._await_end(work)
        self._desk.open = False
        work.cancel()
        await self._bench.close(reason or "The session is over.")
        await cancel(work)
        await self.kernel.settle()
        await self.visitor.leave()
        if self._door:
            await self._door.close()
        await asyncio.wait([self._furnished])
        keeper = self._keeper
        await self._desk.close(grade_workspace=not (keeper and keeper.has_deliverable))
        deliverable = await keeper.deliverable() if keeper else None
        if keeper:
            await asyncio.to_thread(keeper.close)
        await self._journal.commit(
            SessionEnded(
                session=self.name,
                status=status,
                reason=reason,
                cut_short=was_cut,
                deliverable=deliverable,
            )
        )
        try:
            await asyncio.to_thread(write_notebook, self._journal.folder, self.name)
        except OSError as error:
            log.warning("The notebook of session %s could not be written: %s", self.name, error)
        return status, reason

    def extend(self, seconds: float) -> None:
        """Time that is added to a run goes to the stages at work."""
        if self._keeper:
            self._keeper.extend(seconds)

    async def _await_end(self, work: asyncio.Task[Outcome]) -> tuple[Ending, str, bool]:
        """How the session ends, and whether that is the run's doing."""
        timers = [asyncio.create_task(self._keeper.until_time_is_up())] if self._keeper else []
        await first(work, self._services.cut_short, *timers)
        late = [timer.result() for timer in timers if timer.done()]
        await cancel(*timers)
        if work.done() and not self._has_no_sandbox:
            return *work.result(), False
        return ("finished", late[0], False) if late else (*self._services.cut_short.result(), True)

    async def _work(self, agent: Agent) -> Outcome:
        async def work() -> None:
            await agent.work(self)
            await self.cells.recorder.catch_up()

        try:
            if self._keeper:
                await self._keeper.until_delivered(work, self.mailbox)
            else:
                await work()
        except (LabError, OSError) as error:
            return "failed", str(error)
        except Exception as error:
            log.exception("The agent of session %s failed", self.name)
            return "failed", f"The agent failed: {error!r}"
        return "finished", ""

    async def _start_sandbox(self) -> Sandbox:
        await asyncio.shield(self._furnished)
        folder = self._journal.folder
        workspace, home = folder.workspace(self.name), folder.agent_home(self.name)
        site, ending = self._services.site, self._services.cut_short
        try:
            sandbox = await site.session(workspace, home, self._env, self._programs, self._shown)
        except SandboxError as error:
            if self._keeper:  # Every stage to come would be used up the same way.
                self._has_no_sandbox = True
                cut_short(ending, "failed", str(error))
            raise
        try:
            for name, server in self._channels.items():
                await sandbox.listen(name, server.handle, 128 * KB)
            if self._door:
                await self._door.open_in(sandbox)
        except BaseException:
            await sandbox.kill()
            raise
        return sandbox

    def _new_cells(self, recorder: Recorder, env: dict[str, str] | None = None) -> Cells:
        limit = self.transcript.output_limit
        return Cells(KernelHost(self._bench, self.scratch, limit, recorder, env), recorder)

    def _tools(self, author: Author) -> Operations:
        async def submit(message: object = "") -> dict[str, Any]:
            return await self._desk.submit(author, message)

        return {"submit": submit, "scores": self._desk.scores, "time": self.clock.read}

    async def _prepare_request(self) -> None:
        if self.before_request:
            await self.before_request()

    async def _furnish(self) -> None:
        folder, keeper = self._journal.folder, self._keeper
        inherited = keeper.starting_files if keeper else None
        left_out = await asyncio.to_thread(
            furnish,
            folder.workspace(self.name),
            self._services.site.task,
            inherited or self._services.starting_files,
            keeper.stage.prompt if keeper else "",
            bool(inherited),
        )
        folder.agent_home(self.name).mkdir(exist_ok=True)
        if keeper:
            self._shown = await asyncio.to_thread(keeper.export)
        if left_out:
            names = shorten(", ".join(left_out), 500)
            self.transcript.notice(f"Too large or unreadable to be copied in: {names}")

    def _catch_up(self) -> None:
        self.cells.recorder.drain()
        self.visitor.cells.recorder.drain()
        self.transcript.flush()

    def _note_parameters(self, code: str) -> None:
        if (params := injected_parameters(code)) and len(self._journal.state.injected) < 1000:
            self._journal.record(ParametersSet(params=params))


def cut_short(ending: asyncio.Future[Outcome], status: Ending, reason: str) -> None:
    """The first reason to end a run is the one that counts."""
    if not ending.done():
        ending.set_result((status, reason))


def _door(gateway: "Gateway | None", session: str) -> "Door | None":
    if gateway is None:
        return None
    from envkernel.gateway.door import Door  # Only a run with a model pays for loading aiohttp.

    return Door(gateway, session)
