"""What protocol notebooks call. A protocol is a client of the supervisor, like the others."""

import os
from dataclasses import dataclass
from typing import Any

from envkernel.client import Control
from judge.errors import LabError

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

    def raise_if_failed(self) -> None:
        if self.status == "failed":
            raise SessionFailed(self.reason)


def run_session(name: str, agent: str, seed: int, params: dict[str, Any]) -> SessionResult:
    """Let an agent work in a new sandbox until it ends or the budget does.

    The name identifies the call: a second call with that name returns the first one's result.
    """
    if CONTROL_VARIABLE not in os.environ:
        raise LabError("A protocol notebook runs inside a run. Start one with `envlab run TASK`.")
    control = Control(os.environ[CONTROL_VARIABLE])
    return SessionResult(
        **control.call("session", name=name, agent=agent, seed=seed, params=params)
    )
