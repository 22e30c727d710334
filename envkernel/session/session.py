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
from envkernel.session.human import CHANNEL, HumanAccess
from envkernel.session.iopub import Recorder
from envkernel.session.kernel import KernelHost
from envkernel.session.mailbox import Mailbox
from envkernel.session.memory import Memory
from envkernel.session.parameters import papermill_parameters
from envkernel.session.rules import SessionRules
from envkernel.session.sandbox import SessionSandbox
from envkernel.session.services import Outcome, Services, cut_short
from envkernel.session.setup import SessionSetup
from envkernel.session.submissions import Submissions
from envkernel.session.tools.gpu import GpuCommands, refuse_nested
from envkernel.worlds.player import Player
from judge.errors import BadInput, LabError
from judge.ledger.events import Author, Ending, ParametersSet, SessionEnded, SessionStarted
from judge.ledger.state import SessionState
from judge.views.notebook import write_notebook
from judge.worlds.options import RoleAssignment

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
        rules: SessionRules,
        place: RoleAssignment | None,
    ) -> None:
        ledger, task = services.ledger, services.sandboxes.task
        author: Author = "human" if label == "human" else "agent"
        self.name = name
        self.scratch = services.scratch
        self.started = ledger.state.started
        self.rules = rules
        self.place = place
        self.clock = rules.clock
        self.gateway = services.gateway
        self.before_request: Callable[[], Awaitable[None]] | None = None
        """Awaited before each use of the `lab` tool."""
        self.transcript = Transcript(ledger, name, task.manifest.environment.output)
        self._services = services
        self._ledger = ledger
        self._has_no_sandbox = False
        env = {"ENVLAB_PARAMS": json.dumps(params)}
        env |= {} if seed is None else {"ENVLAB_SEED": str(seed)}
        self._setup = SessionSetup(services, self.transcript, env, rules.inputs)
        self._session_sandbox = SessionSandbox(self._start_sandbox)
        self._leased = GpuCommands(self.transcript, services.sandboxes, self._start_with)
        on_cell = self._note_parameters if label == "papermill" else None
        self.cells = self._new_cells(Recorder(self.transcript, author, on_cell))
        self.kernel = self.cells.kernel
        self.memory = Memory(ledger, name)
        self.mailbox = Mailbox(self.transcript, self._catch_up)
        self._submissions = Submissions(
            services, name, self._setup.installs, self._catch_up, self._session_sandbox
        )
        self._player = Player(services, place, self._submissions) if place else None
        # Beside an agent, a person gets a kernel of their own, which the agent never keeps busy.
        beside = Recorder(self.transcript, "human"), {"ENVLAB_CHANNEL": CHANNEL}
        persons = self.cells if author == "human" else self._new_cells(*beside)
        self.human = HumanAccess(persons, self._submissions, self.transcript)
        self._own_tools = {**self._tools(author), **self.mailbox.tools}
        humans = Server(self._tools("human"), _MOST_REQUESTS, self.human.require_presence)
        self._channels = {
            "lab": Server(self._own_tools, _MOST_REQUESTS, self._prepare_request).handle,
            CHANNEL: humans.handle,
            "gpu": self._leased.handle,
        }
        ledger.record(
            SessionStarted(session=name, agent=label, stage=rules.stage, seed=seed, place=place)
        )

    @property
    def state(self) -> SessionState:
        return self._ledger.state.sessions[self.name]

    @property
    def has_more_to_do(self) -> bool:
        """Whether a model that ends its turn is told to go on."""
        return not self.rules.has_deliverable and not (self._player and self._player.is_spent)

    async def restart(self) -> None:
        """Kill the sandbox. The next use starts a new one."""
        await (await self.sandbox()).kill()
        await self.kernel.settle()
        await self.human.leave()

    async def sandbox(self) -> Sandbox:
        return await self._session_sandbox.sandbox()

    async def run(self, agent: Agent) -> Outcome:
        """Let the agent work until it ends or the run does. Then kill, grade and record."""
        self._setup.programs = programs_of(agent)
        work = asyncio.create_task(self._work(agent))
        is_graded = self.rules.stage is None or self.rules.stage.is_graded
        has_files = is_graded and not self._player
        snapshots = [asyncio.create_task(self._submissions.take_snapshots())] if has_files else []
        status, reason, was_cut = await self._await_end(work)
        self._submissions.open = False
        work.cancel()
        closing = self._session_sandbox.close(reason or "The session is over.")
        await asyncio.gather(closing, self._leased.close())
        await cancel(work, *snapshots)
        await self.kernel.settle()
        await self.human.leave()
        await self._setup.close()
        if self._player:
            await self._player.leave(for_good=not was_cut)
        await self._submissions.close(grade_workspace=is_graded)
        await self._ledger.commit(
            SessionEnded(
                session=self.name,
                status=status,
                reason=reason,
                cut_short=was_cut,
                deliverable=await self.rules.deliverable(),
            )
        )
        try:
            await asyncio.to_thread(write_notebook, self._ledger.folder, self.name)
        except OSError as error:
            log.warning("The notebook of session %s could not be written: %s", self.name, error)
        return status, reason

    async def _await_end(self, work: asyncio.Task[Outcome]) -> tuple[Ending, str, bool]:
        """How the session ends, and whether that is the run's doing."""
        timer = asyncio.create_task(self.rules.until_time_is_up())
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
            await self.rules.until_delivered(work, self.mailbox)
        except (LabError, OSError) as error:
            return "failed", str(error)
        except Exception as error:
            log.exception("The agent of session %s failed", self.name)
            return "failed", f"The agent failed: {error!r}"
        return "finished", ""

    async def _start_sandbox(self) -> Sandbox:
        try:
            return await self._setup.start(self._channels)
        except LabError as error:
            if self.rules.stage:  # Every stage to come would be used up the same way.
                self._has_no_sandbox = True
                cut_short(self._services.cut_short, "failed", str(error))
            raise

    async def _start_with(self, gpus: Sequence[Gpu]) -> Sandbox:
        async def refuse(*_: object, **__: object) -> None:
            raise LabError("The judge may need this GPU. Submit once the command has ended.")

        tools = Server({**self._own_tools, "submit": refuse, "verdict": refuse}, _MOST_REQUESTS)
        return await self._setup.start({"lab": tools.handle, "gpu": refuse_nested}, gpus)

    def _new_cells(self, recorder: Recorder, env: dict[str, str] | None = None) -> Cells:
        limit = self.transcript.output_limit
        return Cells(
            KernelHost(self._session_sandbox, self.scratch, limit, recorder, env), recorder
        )

    def _tools(self, author: Author) -> Operations:
        async def submit(message: object = "", wait: bool = True) -> Any:
            return await self._submissions.submit(author, message, wait)

        async def world(do: object, actions: object = ()) -> Any:
            if self._player is None:
                raise BadInput("This task is not a world. Send your files with `lab submit`.")
            return await self._player.request(author, do, actions)

        submissions: Operations = {
            "scores": self._submissions.scores,
            "verdict": self._submissions.verdict,
            "world": world,
        }
        return {"submit": submit, **submissions, "time": self.clock.read, **self._setup.tools}

    async def _prepare_request(self) -> None:
        if self.before_request:
            await self.before_request()

    def _catch_up(self) -> None:
        self.cells.recorder.drain()
        self.human.cells.recorder.drain()
        self.transcript.flush()

    def _note_parameters(self, code: str) -> None:
        if (params := papermill_parameters(code)) and len(self._ledger.state.client_params) < 1000:
            self._ledger.record(ParametersSet(params=params))
