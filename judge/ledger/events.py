"""The events of a ledger. Stored runs hold these, so a change needs a default or a new FORMAT."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from judge.verdict import Direction, Verdict

FORMAT = 1

Source = Literal["agent", "human", "snapshot", "final"]
Author = Literal["agent", "human"]
Ending = Literal["finished", "out_of_time", "out_of_money", "stopped", "failed"]
Status = Literal["running", "interrupted"] | Ending


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class _Event(_Record):
    """The ledger fills in these three fields as it appends."""

    seq: int = 0
    at: datetime = datetime.fromtimestamp(0, UTC)
    elapsed_s: float = 0.0
    """Time spent, by the monotonic clock. Budgets use this, never `at`."""


class TaskRecord(_Record):
    name: str
    path: str
    bundled: bool
    digest: str
    direction: Direction
    baseline: float | None = None
    best_known: float | None = None
    passing: float | None = None


class RunStarted(_Event):
    type: Literal["run_started"] = "run_started"
    format: int = FORMAT
    task: TaskRecord
    protocol: str | None
    """None when a Jupyter client, such as bare papermill, drives the run's one session."""
    agent: str
    model: str | None = None
    seed: int | None
    time_limit_s: float
    params: dict[str, JsonValue] = {}
    workspace: str | None = None
    """Where the starting files came from, beside the task's public ones."""
    sandbox: str
    versions: dict[str, str]
    """Python, the platform, the sandbox program and every installed package."""
    host: str
    pid: int
    control: str
    """The supervisor's socket."""


class Heartbeat(_Event):
    type: Literal["heartbeat"] = "heartbeat"


class ParametersSet(_Event):
    """A Jupyter client injected notebook parameters."""

    type: Literal["parameters_set"] = "parameters_set"
    params: dict[str, JsonValue]


class SessionStarted(_Event):
    type: Literal["session_started"] = "session_started"
    session: str
    agent: str


class ActionStarted(_Event):
    type: Literal["action_started"] = "action_started"
    session: str
    author: Author
    kind: Literal["cell", "shell"]
    code: str


class Output(_Event):
    """Some of an action's output: stream text in place, or a rich output in the store."""

    type: Literal["output"] = "output"
    session: str
    action: int
    """The `seq` of the action's start."""
    kind: Literal["stdout", "stderr", "rich", "update", "clear"]
    text: str = ""
    digest: str | None = None
    """For `rich` and `update`: the stored output, in notebook format. `text` is its plain form."""
    display_id: str | None = None
    """An `update` replaces the rich outputs that have this id."""


class ActionEnded(_Event):
    type: Literal["action_ended"] = "action_ended"
    session: str
    action: int
    status: Literal["ok", "error", "killed"]


class Notice(_Event):
    """Something that the operator should know, such as a kernel's death."""

    type: Literal["notice"] = "notice"
    session: str
    text: str


class Submitted(_Event):
    type: Literal["submitted"] = "submitted"
    session: str
    source: Source
    number: int | None
    """What the session calls it. Only the session's own submissions are counted."""
    digest: str | None
    """The frozen files in the store. None if they could not be frozen."""
    code: str | None = None
    """The workspace's code at that moment, in the store."""


class Graded(_Event):
    type: Literal["graded"] = "graded"
    submission: int
    """The `seq` of the submission."""
    verdict: Verdict
    seconds: float


class SessionEnded(_Event):
    type: Literal["session_ended"] = "session_ended"
    session: str
    status: Ending
    reason: str = ""


class RunEnded(_Event):
    type: Literal["run_ended"] = "run_ended"
    status: Ending
    reason: str = ""


Event = (
    RunStarted
    | Heartbeat
    | ParametersSet
    | SessionStarted
    | ActionStarted
    | Output
    | ActionEnded
    | Notice
    | Submitted
    | Graded
    | SessionEnded
    | RunEnded
)
EVENT: TypeAdapter[Event] = TypeAdapter(
    Annotated[Event, Field(discriminator="type")], config=ConfigDict(defer_build=True)
)
