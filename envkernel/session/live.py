"""A last verdict beside the programs that a session has left running, under the waiver `live`."""

import asyncio
from contextlib import suppress
from pathlib import Path

from envkernel.recording.stop import Outcome
from envkernel.sandbox.base import Sandbox, SandboxError
from envkernel.sandbox.controls import controls_of
from envkernel.session.sandbox import SessionSandbox
from envkernel.session.services import Services
from envkernel.session.spec import SessionSpec
from judge.tasks.task import BRIEF


class LiveEnding:
    def __init__(self, spec: SessionSpec, services: Services, sandbox: SessionSandbox) -> None:
        self._spec = spec
        self._services = services
        self._sandbox = sandbox

    async def begin(self, outcome: Outcome, reason: str) -> Sandbox | None:
        """End the agent and cut its ways out. None if a copy will do, or must."""
        if not self._is_allowed(outcome):
            return None
        sandbox = await self._sandbox.last(reason)
        if sandbox is None:
            return None
        controls = controls_of(sandbox)
        controls.close_channels()
        has_services = self._services.sandboxes.task.manifest.container.compose
        with suppress(SandboxError):
            if await controls.end_commands() or has_services:
                return sandbox
        return None

    async def restore_brief(self) -> None:
        """Call this once the sandbox is dead. The brief was kept from the tests."""
        workspace = self._services.ledger.folder.workspace(self._spec.name)
        await asyncio.to_thread(_restore, workspace / BRIEF, self._services.sandboxes.task.brief)

    def _is_allowed(self, outcome: Outcome) -> bool:
        """Not where work is meant to go on, since the tests can leave traces in the workspace."""
        is_waived = "live" in self._services.ledger.state.started.task.waives
        is_paused = outcome.fault or outcome.status == "stopped"
        if is_paused or self._spec.rules.stage or not self._spec.is_graded:
            return False
        return is_waived and self._services.sandboxes.task.manifest.container.live


def _restore(path: Path, text: str) -> None:
    with suppress(OSError), path.open("x", encoding="utf-8") as file:  # "x" follows no link.
        file.write(text)
