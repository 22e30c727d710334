"""The contract of an agent. A package adds one through the entry point group `envlab.agents`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from judge.tasks.task import Task

if TYPE_CHECKING:
    from envkernel.supervisor.session import Session


@dataclass(frozen=True)
class AgentOptions:
    task: Task
    seed: int
    params: dict[str, Any]


class Agent(Protocol):
    """The entry point is called with the text after `NAME:` in `--agent`, and AgentOptions.

    That call happens before the run starts too, so it should raise BadInput and start nothing.
    """

    async def work(self, session: "Session") -> None:
        """Return when done, or raise LabError. It is cancelled when the run must end."""
