"""`lab install`: a session's own packages, in a folder that the host writes and it only reads."""

import asyncio
import shutil
from collections.abc import Mapping
from typing import Any

from envkernel.recording.transcript import Transcript
from envkernel.recording.writer import LedgerWriter
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.session.tools.web import logged
from envkernel.web.rule import OffLimits
from judge.errors import LabError
from judge.ledger.events import Installed
from judge.text import shorten


class Installs:
    def __init__(
        self,
        ledger: LedgerWriter,
        transcript: Transcript,
        sandboxes: TaskSandboxes,
        inherited: Mapping[str, str],
    ) -> None:
        self.folder = ledger.folder.packages(transcript.session)
        self._ledger = ledger
        self._transcript = transcript
        self._state = ledger.state
        self._sandboxes = sandboxes
        self._inherited = inherited
        self._turn = asyncio.Lock()

    @property
    def packages(self) -> dict[str, str]:
        return {**self._inherited, **self._state.sessions[self._transcript.session].installed}

    async def open(self) -> None:
        """The folder derives from the ledger, and is made anew each time. Raises LabError."""
        await self.close()
        self.folder.mkdir()
        if packages := self.packages:
            await self._sandboxes.wheels.fetch(packages)
            await asyncio.to_thread(self._sandboxes.wheels.lay_out, packages, self.folder)

    async def close(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)

    async def install(self, packages: object) -> dict[str, Any]:
        from envkernel.sandbox.software.wheels import by_name

        wanted = by_name(packages)
        async with self._turn:
            with logged(self._transcript, "install", shorten(" ".join(map(str, wanted)), 1000)):
                if not self._state.started.network.install:
                    raise OffLimits("This run does not allow installing packages.")
                before = self.packages
                wheels = self._sandboxes.wheels
                try:
                    added, warnings = await wheels.resolve(wanted, before)
                    if added:
                        await wheels.fetch(before | added)
                        replaced = {name: before[name] for name in added if name in before}
                        await asyncio.to_thread(wheels.lay_out, added, self.folder, replaced)
                except OSError as error:
                    reason = error.strerror or "their files collide"
                    raise LabError(f"The packages could not be stored: {reason}.") from None
            if added:
                event = Installed(session=self._transcript.session, packages=added)
                self._ledger.record(event)
        return {"added": added, "packages": self.packages, "warnings": warnings}
