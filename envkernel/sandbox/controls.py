"""What the host can do in a writable sandbox beyond the contract of `Sandbox`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from envkernel.sandbox.base import Sandbox, SandboxError
from envkernel.sandbox.streams import Result
from judge.tasks.container import MAIN, Artifact


class Controls(Protocol):
    is_fresh: bool
    """Whether the sandbox began as its image is, and with no session's changes."""
    brief: str | None
    """Where task.md is. None if the image has one of its own there."""
    overlaid: Sequence[str]
    """The folders of the image that are never `temporary`. Only `replace` can fill them."""

    async def start_entrypoint(self, patience_s: float) -> None:
        """Return once it has handed over to its command, or after so long. Raises SandboxError."""

    async def run_as(
        self,
        user: str | None,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        service: str = MAIN,
    ) -> Result:
        """None is the image's user. Cancelling leaves the command running."""

    async def end_commands(self) -> int:
        """Kill the commands of `exec`, but not what they began. Returns how many processes live."""

    def close_channels(self) -> None:
        """Cut every connection out, and take no more until something listens again."""

    def stop_keeping(self) -> None:
        """From now on its changes are never written to its layer, even after a kill."""

    async def replace(self, folders: Mapping[str, Path | None]) -> None:
        """Make each a copy of a host folder, or else an empty one that any user may write in.

        One that is `overlaid` starts as the image has it.
        """

    async def hide_brief(self) -> None:
        """Remove task.md from the workspace, as a copy lacks it, unless it is the image's own."""

    async def pack(self, artifacts: Sequence[Artifact], layer: Path, limit: int) -> None:
        """Write those that exist as a layer. Raises BadLayer if they exceed `limit` bytes."""


def controls_of(sandbox: Sandbox) -> Controls:
    controls: Controls | None = getattr(sandbox, "controls", None)
    if controls is None:
        raise SandboxError("This sandbox backend cannot run a task that has [container].")
    return controls
