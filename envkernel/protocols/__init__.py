"""What protocol notebooks call. A protocol is a client of the supervisor, like the others."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from envkernel.host.control import Control
from judge.errors import LabError

if TYPE_CHECKING:
    from judge.ledger.events import Stage
    from judge.worlds.options import RoleAssignment

CONTROL_VARIABLE = "ENVLAB_CONTROL"


class SessionFailed(LabError):
    """Ends a protocol, and gives the run its reason for failing."""


@dataclass(frozen=True)
class SessionResult:
    name: str
    status: str
    reason: str
    best_score: float | None
    final_score: float | None
    deliverable: str | None = field(default=None, repr=False)

    def raise_if_failed(self) -> None:
        if self.status == "failed":
            raise SessionFailed(self.reason)


def run_session(
    name: str,
    agent: str,
    seed: int,
    params: dict[str, Any],
    stage: "Stage | None" = None,
    place: "RoleAssignment | None" = None,
) -> SessionResult:
    """Let an agent work in a new sandbox until it ends or the budget does.

    The name identifies the call: a second call with that name returns the first one's result.
    """
    fields = {"agent": agent, "seed": seed, "params": params, "stage": stage and stage.model_dump()}
    fields["place"] = place and place.model_dump()
    return SessionResult(**_control().call("session", name=name, **fields))


def time_left() -> float:
    return float(_control().call("time")["left_s"])


def _control() -> Control:
    if CONTROL_VARIABLE not in os.environ:
        raise LabError("A protocol notebook runs inside a run. Start one with `envlab run TASK`.")
    return Control(os.environ[CONTROL_VARIABLE])
