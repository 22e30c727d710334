"""What the sessions of a run share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from envkernel.grading.judge import Judge
from envkernel.recording.stop import StopSignal
from envkernel.recording.writer import LedgerWriter
from envkernel.sandbox.task_sandboxes import TaskSandboxes

if TYPE_CHECKING:
    from envkernel.models.gateway import Gateway


@dataclass(frozen=True)
class Services:
    ledger: LedgerWriter
    sandboxes: TaskSandboxes
    judge: Judge
    scratch: Path
    stop: StopSignal
    gateway: "Gateway | None" = None
    starting_files: Path | None = None
