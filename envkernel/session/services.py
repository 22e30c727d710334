"""What the sessions of a run share."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from envkernel.grading.judge import Judge
from envkernel.recording.writer import LedgerWriter
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.worlds.match import Match
from judge.ledger.events import Ending

if TYPE_CHECKING:
    from envkernel.models.gateway import Gateway

Outcome = tuple[Ending, str]


@dataclass(frozen=True)
class Services:
    ledger: LedgerWriter
    sandboxes: TaskSandboxes
    judge: Judge
    gateway: "Gateway | None"
    scratch: Path
    starting_files: Path | None
    cut_short: asyncio.Future[Outcome]
    """Done when the run must end, with why."""
    tables: dict[str, Match] = field(default_factory=dict)


def cut_short(ending: asyncio.Future[Outcome], status: Ending, reason: str) -> None:
    """The first reason to end a run is the one that counts."""
    if not ending.done():
        ending.set_result((status, reason))
