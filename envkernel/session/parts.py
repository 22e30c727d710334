"""Build a session's parts, and connect them."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from envkernel.grading.steps import Steps
from envkernel.host.rpc import Operation, Server, Streaming
from envkernel.recording.faults import outcome_of
from envkernel.recording.stop import Outcome
from envkernel.recording.transcript import Transcript
from envkernel.sandbox.base import CannotStart, Gpu, Sandbox
from envkernel.session import human
from envkernel.session.cells import Cells
from envkernel.session.excess import ExcessTeller
from envkernel.session.held_gpus import HeldGpus
from envkernel.session.iopub import Recorder
from envkernel.session.kernel import KernelHost
from envkernel.session.live import LiveEnding
from envkernel.session.machine import describe_machine
from envkernel.session.mailbox import Mailbox
from envkernel.session.memory import Memory
from envkernel.session.parameters import papermill_parameters
from envkernel.session.sandbox import SessionSandbox
from envkernel.session.scoring import FileScoring, Scoring
from envkernel.session.services import Services
from envkernel.session.setup import SessionSetup
from envkernel.session.spec import SessionSpec
from envkernel.session.steps import StepGuide
from envkernel.session.submissions import Submissions
from envkernel.session.tools.gpu import GpuCommands
from envkernel.session.view import Briefing, Progress, SessionView
from judge.errors import LabError
from judge.ledger.events import Author, ParametersSet

_MOST_REQUESTS = 64
_MOST_PARAMETERS = 1000
_POLLS_FOR_AN_ACTION = 30
_POLL_S = 0.01


class SessionParts:
    def __init__(
        self,
        spec: SessionSpec,
        services: Services,
        make_scoring: Callable[[Submissions], Scoring] | None = None,
    ) -> None:
        """Without `make_scoring`, the session submits files."""
        ledger = services.ledger
        manifest = services.sandboxes.task.manifest
        self._spec = spec
        self._services = services
        self.transcript = Transcript(ledger, spec.name, manifest.environment.output)
        self.transcript.after_shown = self._pass_on_remark
        self.setup = SessionSetup(spec, services, self.transcript)
        self.sandbox = SessionSandbox(self._start_sandbox)
        self.gpu = GpuCommands(self.transcript, services.sandboxes, self._start_with_gpus)
        self.held_gpus = HeldGpus(services.sandboxes, self.transcript, ledger.clock)
        self.live = LiveEnding(spec, services, self.sandbox)
        self.mailbox = Mailbox(
            ledger,
            self.transcript,
            self._catch_up,
            spec.capabilities.is_attended,
            services.on_question,
        )
        listener = self.mailbox if services.gateway else None
        self._on_excess = ExcessTeller(services.sandboxes.session_limits, self.transcript, listener)
        self.submissions = Submissions(
            services, spec.name, self.setup.installs, self._catch_up, self.sandbox
        )
        self.guide = self._new_guide() if manifest.container.steps else None
        self.scoring: Scoring
        if make_scoring:
            self.scoring = make_scoring(self.submissions)
        else:
            self.scoring = FileScoring(self.submissions, manifest, spec.is_graded)
        on_cell = self._note_parameters if spec.agent == "papermill" else None
        self.cells = self._new_cells(Recorder(self.transcript, spec.author, on_cell), {})
        self.human = human.HumanAccess(
            self._cells_for_a_person(), self.submissions, self.scoring, self.transcript
        )

    def view(self) -> SessionView:
        spec = self._spec
        started = self._services.ledger.state.started
        briefing = Briefing(
            task=self._services.sandboxes.task,
            network=started.network,
            policy=started.policy,
            wording=self.scoring.wording,
            stage_prompt=spec.rules.stage.prompt if spec.rules.stage else "",
            has_deliverable=spec.rules.has_deliverable,
            extra_prompt=spec.extras.prompt,
            first_turn=spec.extras.first_turn,
        )
        return SessionView(
            name=spec.name,
            briefing=briefing,
            clock=spec.rules.clock,
            progress=self._progress,
            describe_machine=self._describe_machine,
            sandbox=self.sandbox.running,
            restart=self._restart,
            cells=self.cells,
            human_cells=self.human.cells,
            transcript=self.transcript,
            mailbox=self.mailbox,
            memory=Memory(self._services.ledger, spec.name),
            gateway=self._services.gateway,
            scratch=self._services.scratch,
        )

    def outcome_of(self, error: Exception) -> Outcome:
        """Of an agent whose work has ended with this error."""
        services = self._services
        said = services.gateway.last_failures.get(self._spec.name, "") if services.gateway else ""
        outcome = outcome_of(error, said, [services.ledger.folder.path, services.scratch])
        return outcome._replace(reason=outcome.reason + self._on_excess.advice())

    def _new_guide(self) -> StepGuide:
        ledger = self._services.ledger
        steps = Steps(self._services.sandboxes, ledger.folder.layer(self._spec.name).parent)
        solution = self.setup.solution if self._spec.capabilities.sees_solution else None
        return StepGuide(steps, self.submissions, ledger.clock, self.outcome_of, solution)

    async def _read_clock(self) -> dict[str, float]:
        of_a_step = self.guide.clock if self.guide else None
        return await (of_a_step or self._spec.rules.clock).read()

    def _progress(self) -> Progress:
        run = self._services.ledger.state
        session = run.sessions[self._spec.name]
        best = session.best if run.started.policy.shows_scores else None
        return Progress(
            actions=self.transcript.actions,
            best=best.number if best else None,
            last_tokens=session.last_tokens,
            has_more_to_do=not self._spec.rules.has_deliverable and not self.scoring.is_spent,
        )

    async def _describe_machine(self) -> str:
        sandboxes = self._services.sandboxes
        return await describe_machine(
            await self.sandbox.running(),
            sandboxes.session_limits,
            sandboxes.session_python,
            self.transcript.output_limit,
        )

    async def _restart(self) -> None:
        sandbox = await self.sandbox.running()
        await sandbox.kill()
        await self.cells.kernel.settle()
        await self.human.leave()

    def _cells_for_a_person(self) -> Cells:
        """Beside an agent, they get a kernel of their own, which the agent never keeps busy."""
        if self._spec.author == "human":
            return self.cells
        recorder = Recorder(self.transcript, "human")
        return self._new_cells(recorder, {"ENVLAB_CHANNEL": human.CHANNEL})

    def _new_cells(self, recorder: Recorder, env: dict[str, str]) -> Cells:
        limit = self.transcript.output_limit
        # A model's jobs outlive a kernel that crashes. Whoever restarts one wants a fresh start.
        is_a_persons = bool(env) or self._spec.capabilities.restarts_its_kernel
        scratch = self._services.scratch
        kernel = KernelHost(self.sandbox, scratch, limit, recorder, env, ends_children=is_a_persons)
        return Cells(kernel, recorder)

    async def _start_sandbox(self) -> Sandbox:
        own = Server(self._own_tools(), _MOST_REQUESTS, self._await_action)
        persons = Server(self._tools("human"), _MOST_REQUESTS, self.human.require_presence)
        channels = {"lab": own.handle, human.CHANNEL: persons.handle}
        try:
            return await self.setup.start(channels, self._on_excess, await self.held_gpus.take())
        except (LabError, OSError) as error:
            raise CannotStart(str(error)) from None

    async def _start_with_gpus(self, gpus: Sequence[Gpu]) -> Sandbox:
        no_judge = _refusing("The judge may need this GPU. Submit once the command has ended.")
        no_second = _refusing("This command has its GPU already. Just use it.")
        tools = {**self._own_tools(), "submit": no_judge, "verdict": no_judge, "gpu": no_second}
        channels = {"lab": Server(tools, _MOST_REQUESTS).handle}
        return await self.setup.start(channels, self._on_excess, gpus)

    def _own_tools(self) -> dict[str, Operation | Streaming]:
        return {**self._tools(self._spec.author), **self.mailbox.tools}

    def _tools(self, author: Author) -> dict[str, Operation | Streaming]:
        """The channel says who is asking. A request that names an author does not fit these."""
        return {
            "submit": partial(self.scoring.submit, author),
            "scores": self.submissions.scores,
            "verdict": self.submissions.verdict,
            "world": partial(self.scoring.play, author),
            "time": self._read_clock,
            "machine": self._describe_machine,
            "gpu": Streaming(self.gpu.run),
            **self.setup.tools,
        }

    async def _await_action(self) -> None:
        if self._spec.capabilities.reports_actions_late:
            session = self._services.ledger.state.sessions[self._spec.name]
            for _ in range(_POLLS_FOR_AN_ACTION):
                if not session.open_actions:
                    await asyncio.sleep(_POLL_S)

    def _catch_up(self) -> None:
        self.cells.recorder.drain()
        self.human.cells.recorder.drain()
        self.transcript.flush()

    def _pass_on_remark(self) -> None:
        remark = self._spec.extras.remark
        if remark and (text := remark()):
            self.mailbox.post("lab", text)

    def _note_parameters(self, code: str) -> None:
        ledger = self._services.ledger
        params = papermill_parameters(code)
        if params and len(ledger.state.client_params) < _MOST_PARAMETERS:
            ledger.record(ParametersSet(params=params))


def _refusing(reason: str) -> Operation:
    async def refuse(**_: object) -> None:
        raise LabError(reason)

    return refuse
