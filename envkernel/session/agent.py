"""The contract of an agent. A package adds one through the entry point group `envlab.agents`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from envkernel.models.access import Access
from envkernel.sandbox.base import Program
from judge.probe import Probe
from judge.tasks.task import Task

if TYPE_CHECKING:
    from envkernel.session.session import Session


@dataclass(frozen=True)
class AgentOptions:
    task: Task
    seed: int
    params: dict[str, Any]
    access: Access | None
    """The run's model, if it has one."""
    cwd: Path
    """What the user's paths are relative to."""
    probe: Probe = field(default_factory=Probe)


class Agent(Protocol):
    """The entry point is called with the text after `NAME:` in `--agent`, and AgentOptions.

    That call happens before the run starts too, so it should raise BadInput and start nothing.
    An attribute `programs`, if it has one, lists what to bring into its sandbox. One whose
    `reads_prompts` is false is never asked for a summary or for proposals. `supports` lists the
    options of a probe that it obeys, such as "explore" or "nudge order".
    """

    async def work(self, session: "Session") -> None:
        """Return when done, or raise LabError. It is cancelled when the run must end.

        After a resume it is called again, with the workspace and the home folder as they were.
        """


def programs_of(agent: Agent | None) -> tuple[Program, ...]:
    return tuple(getattr(agent, "programs", ()))


def reads_prompts(agent: Agent | None) -> bool:
    return bool(getattr(agent, "reads_prompts", True))
