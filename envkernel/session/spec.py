"""What a session is to be."""

from dataclasses import dataclass, field
from typing import Any

from envkernel.session.agent import Capabilities
from envkernel.session.extras import Extras
from envkernel.session.rules import SessionRules
from judge.ledger.events import Author, SessionStarted
from judge.worlds.options import RoleAssignment

MAIN = "main"
"""The name of the session in a run that has only one."""


@dataclass(frozen=True)
class SessionSpec:
    name: str
    agent: str
    """As in `--agent`, or the kind of Jupyter client."""
    rules: SessionRules
    capabilities: Capabilities = field(default_factory=Capabilities)
    seed: int | None = None
    params: dict[str, Any] = field(default_factory=dict)
    extras: Extras = field(default_factory=Extras)
    assignment: RoleAssignment | None = None

    @property
    def author(self) -> Author:
        return "human" if self.agent == "human" else "agent"

    @property
    def is_graded(self) -> bool:
        return self.rules.stage is None or self.rules.stage.is_graded

    def first_event(self) -> SessionStarted:
        return SessionStarted(
            session=self.name,
            agent=self.agent,
            stage=self.rules.stage,
            seed=self.seed,
            place=self.assignment,
        )
