"""What a stage starts with: its prompt, the files and packages that it inherits, and /history."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class EarlierSessions(Protocol):
    """What a session is shown of earlier ones."""

    def export(self, folder: Path) -> dict[str, Path]:
        """Write into a new folder, and return the mounts. This runs in a thread."""


@dataclass(frozen=True)
class StageInputs:
    prompt: str
    variables: dict[str, str]
    files: Path | None
    """The workspace of the session that it builds on."""
    packages: dict[str, str]
    history: EarlierSessions | None
