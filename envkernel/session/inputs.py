"""What a stage starts with: its prompt, the files and packages that it inherits, and /history."""

from pathlib import Path

from envkernel.protocols.practice.playbooks import Playbooks
from envkernel.protocols.rounds.history import RoundsHistory
from judge.ledger.events import Stage
from judge.ledger.home import RunFolder
from judge.ledger.state import RunState


class StageInputs:
    def __init__(self, stage: Stage, state: RunState, run: RunFolder) -> None:
        self.prompt = stage.prompt
        self.variables = {"ENVLAB_STAGE": stage.kind, "ENVLAB_ROUND": str(stage.round)}
        is_practice = stage.kind in ("practice", "trial")
        self.earlier = (
            Playbooks(stage, state) if is_practice else RoundsHistory(state, run, stage.round)
        )
        parent = stage.builds_on if stage.builds_on in self.earlier.names else None
        self.files: Path | None = run.workspace(parent) if parent else None
        self.packages = state.packages_of(parent)
