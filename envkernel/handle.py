"""A run as others see it: its ledger to read, and its supervisor to ask."""

import logging
import os
import platform
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from envkernel.aio import run_sync
from envkernel.client import Control, SupervisorGone
from envkernel.grading import offline
from judge.errors import BadInput, LabError
from judge.ledger.events import Status
from judge.ledger.history import History
from judge.ledger.home import RunFolder
from judge.ledger.notebook import write_notebook
from judge.ledger.rows import run_row
from judge.ledger.state import RunState, score_of
from judge.tasks.catalog import BUNDLED, find_task
from judge.tasks.task import Task

log = logging.getLogger("envlab")

_POLL_S = 0.05


class Run:
    """A live or past run. Every property reads the ledger as it is now."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._folder = RunFolder(Path(path))
        self._history = History(self._folder)

    def __repr__(self) -> str:
        return f"Run({self.id!r}, status={self.status!r}, best_score={self.best_score!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def id(self) -> str:
        return self._folder.id

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def status(self) -> Status:
        return self._state.status

    @property
    def best_score(self) -> float | None:
        """The best valid score that an agent or a person submitted."""
        return score_of(self._state.best)

    @property
    def final_score(self) -> float | None:
        """The workspace's score at the end."""
        return score_of(self._state.final)

    @property
    def time_left(self) -> float:
        """Seconds, by the supervisor's clock while the run is live."""
        state = self._state
        if state.status == "running":
            with suppress(LabError):
                return float(self._control().call("time")["left_s"])
        return max(0.0, state.started.time_limit_s - state.elapsed_s)

    @property
    def submissions(self) -> list[dict[str, Any]]:
        """The graded submissions, with the fields of the `submissions` table."""
        return [submission.as_dict() for submission in self._state.submissions]

    def summary(self) -> dict[str, Any]:
        """The run's row of the `runs` table, and its `path`."""
        return {"run_id": self.id, **run_row(self._state), "path": str(self.path)}

    def wait(self) -> Self:
        """Return once the run is over, and its report and its rows in scores.duckdb are written."""
        while self._state.live:
            time.sleep(_POLL_S)
        return self

    def stop(self) -> Self:
        """Kill the run's sessions, grade their workspaces, and wait. Harmless once it is over."""
        while self.status == "running":
            with suppress(SupervisorGone):  # It is still starting, or has just ended.
                self._control().call("stop")
                break
            time.sleep(_POLL_S)
        return self.wait()

    def regrade(
        self, task: str | os.PathLike[str] | None = None, *, sandbox: str = "auto"
    ) -> offline.Regrade:
        """Grade the stored submissions again, with the task as it is now. Overwrites nothing."""
        chosen = self._task() if task is None else find_task(task)
        return run_sync(offline.regrade(self._folder, self._state, chosen, sandbox))

    def report(self) -> Path:
        """Write report.html and the sessions' notebooks from the ledger; return the report."""
        from judge.report import write_report

        self._complete_files()
        return write_report([self._folder])

    @property
    def _state(self) -> RunState:
        return self._history.current()

    def _control(self) -> Control:
        started = self._history.state.started
        if not os.path.exists(started.control) and started.host != platform.node():
            raise LabError(f"Run {self.id} is on the machine {started.host}. Ask it from there.")
        return Control(started.control)

    def _task(self) -> Task:
        record = self._history.state.started.task
        path = BUNDLED / Path(record.path).name if record.bundled else Path(record.path)
        if not path.is_dir():
            raise BadInput(
                f"The task of run {self.id} is no longer at {path}. Name it with --task."
            )
        return Task.load(path)

    def _complete_files(self) -> None:
        """Make what a supervisor writes at the end, for a run that is live or was killed."""
        state = self._state
        for name, session in state.sessions.items():
            notebook = self._folder.notebook(name)
            if session.status is None or not notebook.exists():
                notebook.parent.mkdir(parents=True, exist_ok=True)
                write_notebook(self._folder, name)
        shown = state.best or state.final
        if shown and shown.digest and not self._folder.figure(shown.digest).exists():
            try:
                run_sync(self._draw(self._task(), shown.digest))
            except LabError as error:
                log.warning("The report has no figure: %s", error)

    async def _draw(self, task: Task, digest: str) -> None:
        async with offline.open_judge(task, "auto", self._folder) as judge:
            await offline.keep_figure(judge, self._folder, digest)
