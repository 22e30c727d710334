"""One agent or person, in one sandbox with one workspace, from start to final verdict."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path

from envkernel.agents.base import Agent
from envkernel.aio import cancel, first
from envkernel.grading.judge import Judge
from envkernel.sandbox.base import Sandbox
from envkernel.sandbox.site import Site
from envkernel.supervisor import workspace
from envkernel.supervisor.bench import Bench
from envkernel.supervisor.desk import Desk
from envkernel.supervisor.iopub import Recorder
from envkernel.supervisor.journal import Journal
from envkernel.supervisor.kernels import KernelHost
from envkernel.supervisor.parameters import injected_parameters
from envkernel.supervisor.rpc import Server
from envkernel.supervisor.transcript import Transcript
from judge.errors import LabError
from judge.ledger.events import Author, Ending, ParametersSet, SessionEnded, SessionStarted
from judge.ledger.notebook import write_notebook
from judge.units import KB

log = logging.getLogger("envlab")

Outcome = tuple[Ending, str]

_MOST_REQUESTS = 64


@dataclass(frozen=True)
class Services:
    """What the sessions of a run share."""

    journal: Journal
    site: Site
    judge: Judge
    scratch: Path
    starting_files: Path | None
    cut_short: asyncio.Future[Outcome]
    """Done when the run must end, with why."""


class Session:
    """An agent works through `sandbox`, `kernel`, `transcript` and `scratch`."""

    def __init__(self, name: str, services: Services, label: str, env: dict[str, str]) -> None:
        self.name = name
        self.scratch = services.scratch
        self._services = services
        self._env = env
        journal = self._journal = services.journal
        self._workspace = journal.folder.workspace(name)
        workspace.make_room(self._workspace)
        self._furnished = asyncio.create_task(
            asyncio.to_thread(
                workspace.furnish, self._workspace, services.site.task, services.starting_files
            )
        )
        author: Author = "human" if label == "human" else "agent"
        output_limit = services.site.task.manifest.environment.output
        self._bench = Bench(self._start_sandbox)
        self.transcript = Transcript(journal, name, output_limit)
        on_cell = self._note_parameters if label == "papermill" else None
        self._recorder = Recorder(self.transcript, author, on_cell)
        self.kernel = KernelHost(self._bench, self.scratch, output_limit, self._recorder)
        self._desk = Desk(journal, services.judge, name, author, self._catch_up)
        tools = {
            "submit": self._desk.submit,
            "scores": self._desk.scores,
            "time": journal.clock.read,
        }
        self._lab = Server(tools, _MOST_REQUESTS)
        journal.record(SessionStarted(session=name, agent=label))

    async def sandbox(self) -> Sandbox:
        return await self._bench.sandbox()

    async def run(self, agent: Agent) -> Outcome:
        """Let the agent work until it ends or the run does. Then kill, grade and record."""
        work = asyncio.create_task(self._work(agent))
        await first(work, self._services.cut_short)
        status, reason = work.result() if work.done() else self._services.cut_short.result()
        self._desk.open = False
        work.cancel()
        await self._bench.close(reason or "The session is over.")
        await cancel(work)
        await self.kernel.settle()
        await asyncio.wait([self._furnished])
        await self._desk.grade_final()
        await self._journal.commit(SessionEnded(session=self.name, status=status, reason=reason))
        try:
            await asyncio.to_thread(write_notebook, self._journal.folder, self.name)
        except OSError as error:
            log.warning("The notebook of session %s could not be written: %s", self.name, error)
        return status, reason

    async def _work(self, agent: Agent) -> Outcome:
        try:
            await agent.work(self)
        except (LabError, OSError) as error:
            return "failed", str(error)
        except Exception as error:
            log.exception("The agent of session %s failed", self.name)
            return "failed", f"The agent failed: {error!r}"
        return "finished", ""

    async def _start_sandbox(self) -> Sandbox:
        await asyncio.shield(self._furnished)
        sandbox = await self._services.site.session(self._workspace, self._env)
        try:
            await sandbox.listen("lab", self._lab.handle, 64 * KB)
        except BaseException:
            await sandbox.kill()
            raise
        return sandbox

    def _catch_up(self) -> None:
        self._recorder.drain()
        self.transcript.flush()

    def _note_parameters(self, code: str) -> None:
        if (params := injected_parameters(code)) and len(self._journal.state.injected) < 1000:
            self._journal.record(ParametersSet(params=params))
