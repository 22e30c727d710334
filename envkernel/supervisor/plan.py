"""What a run is to be. Every mistake in a request is found here, before anything is written."""

import keyword
import os
import platform
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from envkernel.agents.base import AgentOptions
from envkernel.agents.registry import load_agent
from envkernel.sandbox.backends import choose_backend
from envkernel.sandbox.base import Backend
from envkernel.supervisor.parameters import as_parameter
from judge.errors import BadInput
from judge.ledger.events import RunStarted, TaskRecord
from judge.ledger.home import Home
from judge.tasks.catalog import BUNDLED, find_task
from judge.tasks.task import Task
from judge.units import parse_duration

MAIN = "main"
"""The name of the session in a run that has only one."""


@dataclass(frozen=True)
class Request:
    """A run's options, as a user gave them."""

    task: str | None = None
    agent: str | None = None
    client: str | None = None
    """The kind of Jupyter client that drives the one session, in place of a protocol and agent."""
    time: str | float | None = None
    seed: str | int | None = None
    params: dict[str, Any] = field(default_factory=dict)
    workspace: str | None = None
    sandbox: str = "auto"
    home: str | None = None
    detach: bool = False


@dataclass(frozen=True)
class Plan:
    task: Task
    home: Home
    protocol: str | None
    agent: str
    time_limit_s: float
    seed: int | None
    params: dict[str, Any]
    starting_files: Path | None
    sandbox: str
    backend: Backend

    @classmethod
    def of(cls, request: Request) -> Self:
        """Raises BadInput."""
        task, home = find_task(request.task or ""), Home.find(request.home)
        for part in filter(None, (task.public, task.data, task.hidden)):
            if home.path.is_relative_to(part):
                raise BadInput(f"The lab home {home.path} lies inside the task. Set ENVLAB_HOME.")
        params = {name: _parameter(name, value) for name, value in request.params.items()}
        seed = _seed(request.seed, params.pop("seed", None))
        agent = request.client or ("baseline" if request.agent is None else request.agent)
        if not request.client:
            seed = seed or 0
            load_agent(agent, AgentOptions(task, seed, params))
        return cls(
            task,
            home,
            None if request.client else "solo",
            agent,
            _time_limit(request.time, task),
            seed,
            params,
            _starting_files(request.workspace, task, home),
            *choose_backend(request.sandbox),
        )

    def first_event(self, control: Path) -> RunStarted:
        manifest = self.task.manifest
        task = TaskRecord(
            name=manifest.name,
            path=str(self.task.path),
            bundled=self.task.path.parent == BUNDLED,
            digest=self.task.digest,
            direction=manifest.direction,
            **manifest.score.model_dump(),
        )
        machine = {"python": platform.python_version(), "platform": _platform()}
        return RunStarted(
            task=task,
            protocol=self.protocol,
            agent=self.agent,
            seed=self.seed,
            time_limit_s=self.time_limit_s,
            params=self.params,
            workspace=self.starting_files and str(self.starting_files),
            sandbox=self.sandbox,
            versions=_packages() | machine | {self.sandbox: self.backend.version()},
            host=platform.node(),
            pid=os.getpid(),
            control=str(control),
        )


def _time_limit(given: str | float | None, task: Task) -> float:
    try:
        return task.manifest.budget.time if given is None else parse_duration(given)
    except ValueError as error:
        raise BadInput(f"The time limit: {error}") from None


def _parameter(name: str, value: object) -> Any:
    try:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError("its name must be a Python name, such as max_steps")
        return as_parameter(value)
    except ValueError as error:
        raise BadInput(f"The parameter '{name}' cannot be used: {error}.") from None


def _seed(*given: object) -> int | None:
    texts = {str(value).strip() for value in given if value is not None}
    if len(texts) > 1:
        raise BadInput("The seed is given twice, as an option and as a parameter. Give one.")
    for text in texts:
        if not (text.isdecimal() and len(text) < 20 and int(text) < 2**63):
            raise BadInput(f"The seed must be a whole number from 0 to 2**63 - 1, not {text}.")
        return int(text)
    return None


def _starting_files(given: str | None, task: Task, home: Home) -> Path | None:
    if given is None:
        return None
    folder = Path(given).expanduser().resolve()
    try:
        run = home.run(given) if (folder / "events.jsonl").exists() or not folder.is_dir() else None
    except BadInput as error:
        raise BadInput(f"The workspace '{given}' is neither a folder nor a run. {error}") from None
    if run:
        folder = run.workspace(MAIN)
        if not folder.is_dir():
            raise BadInput(f"Run {run.id} has no workspace at {folder}.")
    for secret in (task.hidden, home.path):
        if secret.is_relative_to(folder) or folder.is_relative_to(task.hidden):
            raise BadInput(f"The workspace {folder} would show {secret} to the agent.")
    return folder


def _packages() -> dict[str, str]:
    """Read from folder names: parsing every package's metadata would slow each kernel's start."""
    found: dict[str, str] = {}
    for folder in reversed(sys.path):
        for info in Path(folder).glob("*-*.dist-info"):
            name, _, version = info.stem.partition("-")
            found[name.lower().replace("_", "-")] = version
    return dict(sorted(found.items()))


def _platform() -> str:
    return " ".join((platform.system(), platform.release(), platform.machine()))
