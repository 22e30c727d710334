"""What a run is to be. Every mistake in a request is found here, before anything is written."""

import keyword
import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from envkernel.agents.registry import load_agent
from envkernel.grading.catalog import find_task
from envkernel.models.access import Access
from envkernel.models.prices import parse_cost
from envkernel.probes.injection import probe_of, require_support
from envkernel.protocols.practice.options import PracticeOptions
from envkernel.protocols.rounds.options import RoundsOptions
from envkernel.recording.task_record import record_of
from envkernel.sandbox.backends import choose_backend
from envkernel.sandbox.base import Backend
from envkernel.sandbox.software.python import Interpreter
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.session.agent import Agent, AgentOptions
from envkernel.session.parameters import as_parameter
from envkernel.web import SEARCH_VARIABLE
from envkernel.web.rule import hosts_of
from envkernel.worlds.options import world_options_of
from judge.errors import BadInput
from judge.ledger.events import NetworkPolicy, RunStarted, StudyRecord
from judge.ledger.home import Home, RunFolder
from judge.ledger.reader import LedgerReader
from judge.ledger.state import best_of
from judge.policy import Policy
from judge.probe import Probe
from judge.tasks.task import Task
from judge.units import parse_duration
from judge.validation import bad_option
from judge.worlds.options import WorldOptions

MAIN = "main"
"""The name of the session in a run that has only one."""
PATIENCE_S = 1800.0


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
    model: str | None = None
    cost: str | float | None = None
    price: str | Sequence[float] | None = None
    allow_web: bool = False
    allow_host: Sequence[str] = ()
    install: bool = True
    patience: str | float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Those of RoundsOptions or PracticeOptions, which choose the protocol."""
    world: dict[str, Any] = field(default_factory=dict)
    policy: dict[str, Any] = field(default_factory=dict)
    """Fields of Policy, in place of the task's."""
    probe: dict[str, Any] = field(default_factory=dict)
    study: dict[str, str] | None = None
    """A StudyRecord. In a resume, it makes `cost` the whole limit."""
    run_id: str | None = None
    secret_seed: int | None = None
    """That of the run which this one repeats."""
    cwd: str = "."
    resume: str | None = None
    """The folder of a run to go on with. `time` and `cost` are then extra; `task` is optional."""
    closed: str | None = None
    """For a kernel without a task: refuse every cell, with these words."""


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
    access: Access | None
    cwd: Path
    options: dict[str, Any]
    network: NetworkPolicy
    policy: Policy
    study: StudyRecord | None
    probe: Probe | None
    world: WorldOptions | None

    @classmethod
    def of(cls, request: Request, environment: Mapping[str, str] = os.environ) -> Self:
        """Raises BadInput."""
        task, home = find_task(request.task or ""), Home.find(request.home)
        for part in (*task.shown, *task.secrets):
            if home.path.is_relative_to(part):
                raise BadInput(
                    f"The lab home {home.path} lies inside the task's {part}. Set ENVLAB_HOME."
                )
        params = {name: _parameter(name, value) for name, value in request.params.items()}
        seed = _seed(request.seed, params.pop("seed", None))
        default_agent = "baseline" if request.model is None else "builtin"
        agent = request.client or (default_agent if request.agent is None else request.agent)
        world = world_options_of(task, request.world)
        for name in ("cooldown", "max_submissions") if world else ():
            if request.policy.get(name):
                raise BadInput(f"--{name.replace('_', '-')} is not for a world. Use --episodes.")
        limit_s = duration(request.time, "The time limit") or task.manifest.budget.time
        starting_files = _starting_files(request.workspace, task, home)
        sandbox, backend = choose_backend(request.sandbox, task.recipes)
        cwd = Path(request.cwd).resolve()
        plan = cls(
            task=task,
            home=home,
            protocol=_protocol(request, task, world),
            agent=agent,
            time_limit_s=limit_s,
            seed=seed if request.client else seed or 0,
            params=params,
            starting_files=starting_files,
            sandbox=sandbox,
            backend=backend,
            access=_access(request, environment),
            cwd=cwd,
            options=_options(request.options, task, cwd, home, limit_s),
            network=_network(request, environment),
            policy=_policy(task, request.policy),
            study=StudyRecord(**request.study) if request.study else None,
            probe=probe_of(request.probe, task, starting_files),
            world=world,
        )
        require_support(plan.probe or Probe(), plan.first_agent, agent)
        if request.options and "inject" in request.probe:
            raise BadInput(
                "--inject is for one session, and cannot be used with --rounds or --practice."
            )
        return plan

    @property
    def roles(self) -> list[str]:
        """Those that sessions play."""
        if not (self.world and (table := self.task.manifest.world)):
            return []
        together = self.protocol in ("roles", "practice") and not self.world.role
        return table.roles if together else [self.world.role or table.roles[0]]

    @property
    def settings(self) -> list[WorldOptions]:
        """Each way in which the run will play its world."""
        if self.world and self.options.get("trials"):
            return [self.world, PracticeOptions.model_validate(self.options).of_trials(self.world)]
        return [self.world] if self.world else []

    @cached_property
    def first_agent(self) -> Agent | None:
        """None where a Jupyter client drives the session."""
        return self.load_agent(self.agent, self.seed or 0, self.params) if self.protocol else None

    def load_agent(self, spec: str, seed: int, params: dict[str, Any]) -> Agent:
        options = AgentOptions(
            self.task, seed, params, self.access, self.cwd, self.probe or Probe()
        )
        return load_agent(spec, options)

    def supervision(self, control: Path, sandboxes: TaskSandboxes) -> dict[str, Any]:
        """The fields that both the start and a resume record."""
        machine = {"python": platform.python_version(), "platform": _platform()}
        return {
            "time_limit_s": self.time_limit_s,
            "cost_limit_usd": self.access and self.access.cost_limit_usd,
            "versions": {**Interpreter.own().packages, **machine}
            | {self.sandbox: self.backend.version()},
            "environments": sandboxes.record,
            "host": platform.node(),
            "pid": os.getpid(),
            "control": str(control),
        }

    def first_event(self, control: Path, sandboxes: TaskSandboxes) -> RunStarted:
        return RunStarted(
            task=record_of(self.task, sandboxes.seed),
            protocol=self.protocol,
            agent=self.agent,
            model=self.access and self.access.record(),
            seed=self.seed,
            params=self.params,
            options=self.options,
            network=self.network,
            policy=self.policy,
            study=self.study,
            probe=self.probe,
            world=self.world,
            workspace=self.starting_files and str(self.starting_files),
            sandbox=self.sandbox,
            cwd=str(self.cwd),
            **self.supervision(control, sandboxes),
        )


def duration(given: str | float | None, what: str) -> float | None:
    try:
        return None if given is None else parse_duration(given)
    except ValueError as error:
        raise BadInput(f"{what}: {error}") from None


def _protocol(request: Request, task: Task, world: WorldOptions | None) -> str | None:
    if request.client:
        return None
    if request.options:
        return "practice" if PracticeOptions.are_meant(request.options) else "rounds"
    table = task.manifest.world
    return "roles" if world and table and len(table.roles) > 1 and not world.role else "solo"


def _options(
    given: dict[str, Any], task: Task, cwd: Path, home: Home, time_limit_s: float
) -> dict[str, Any]:
    if not given:
        return {}
    if PracticeOptions.are_meant(given):
        practice = PracticeOptions.of(given, task, cwd, home, time_limit_s)
        varied = {"look": practice.trial_look, "physics": practice.trial_physics}
        world_options_of(task, {name: value for name, value in varied.items() if value}, "--trial-")
        return practice.model_dump(exclude_defaults=True) | {"practice": practice.practice}
    options = RoundsOptions.of(given, cwd)
    options.require_room_in(time_limit_s)
    return options.model_dump(exclude_none=True)


def _network(request: Request, environment: Mapping[str, str]) -> NetworkPolicy:
    engine = environment.get(SEARCH_VARIABLE, "").strip()
    if request.allow_web and engine and not engine.startswith(("http://", "https://")):
        raise BadInput(f"{SEARCH_VARIABLE} must be a URL such as http://localhost:8888")
    hosts = hosts_of(request.allow_host)
    return NetworkPolicy(install=request.install, web=request.allow_web, hosts=hosts)


def _policy(task: Task, given: dict[str, Any]) -> Policy:
    own = task.manifest.judge.model_dump(include=set(Policy.model_fields))
    try:
        return Policy.model_validate(own | given)
    except ValidationError as invalid:
        raise bad_option(invalid) from None


def _access(request: Request, environment: Mapping[str, str]) -> Access | None:
    if request.model is None:
        options = {"cost": request.cost, "price": request.price, "patience": request.patience}
        if given := [name for name, value in options.items() if value is not None]:
            raise BadInput(f"--{given[0]} is for a run with a model. Add --model.")
        return None
    cost = None if request.cost is None else parse_cost(request.cost, "--cost")
    patience = duration(request.patience, "--patience") or PATIENCE_S
    return Access.of(request.model, request.price, cost, request.allow_web, patience, environment)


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
    names_a_run = RunFolder(folder).ledger.exists() or not folder.is_dir()
    try:
        run = home.run(given) if names_a_run else None
    except BadInput as error:
        raise BadInput(f"The workspace '{given}' is neither a folder nor a run. {error}") from None
    if run:
        state = LedgerReader(run).current()
        if state.started.is_injected:
            raise BadInput(f"Run {run.id} had a solution injected, so no run can build on it.")
        leader = best_of([state.best, state.final])
        folder = run.workspace(leader.session if leader else MAIN)
        if not folder.is_dir():
            raise BadInput(f"Run {run.id} has no workspace at {folder}.")
    hidden = (task.hidden, *task.hidden_data.values())
    for secret in (*hidden, home.path):
        if secret.is_relative_to(folder) or (secret in hidden and folder.is_relative_to(secret)):
            raise BadInput(f"The workspace {folder} would show {secret} to the agent.")
    return folder


def _platform() -> str:
    return " ".join((platform.system(), platform.release(), platform.machine()))
