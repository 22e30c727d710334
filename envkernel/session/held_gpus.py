"""The GPUs that a writable session has from its start to its last verdict."""

import asyncio
from contextlib import AsyncExitStack

from envkernel.recording.clock import Clock
from envkernel.recording.transcript import Transcript
from envkernel.sandbox.base import Gpu
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.session.waiting import standing_still
from judge.errors import MachineFault
from judge.ledger.events import Leased

_PATIENCE_S = 48 * 3600
"""Other runs hold theirs for as long as they last."""


class HeldGpus:
    def __init__(self, sandboxes: TaskSandboxes, transcript: Transcript, clock: Clock) -> None:
        self._sandboxes = sandboxes
        self._transcript = transcript
        self._clock = clock
        self._held = AsyncExitStack()
        self._gpus: list[Gpu] = []

    async def take(self) -> list[Gpu]:
        """The agent cannot work without them, so the wait costs it no time."""
        count = self._sandboxes.held_gpus
        if self._gpus or not count:
            return self._gpus
        now = asyncio.get_running_loop().time
        asked = now()
        lease = self._sandboxes.lease(count, lambda: self._transcript.notice("Waiting for a GPU."))
        try:
            async with asyncio.timeout(_PATIENCE_S), standing_still(self._clock):
                self._gpus = (await self._held.enter_async_context(lease))[:count]
        except TimeoutError:
            raise MachineFault("no GPU is free") from None
        devices = [str(gpu.device) for gpu in self._gpus]
        waited_s = round(now() - asked, 3)
        self._transcript.record(
            Leased(session=self._transcript.session, devices=devices, waited_s=waited_s)
        )
        return self._gpus

    async def release(self) -> None:
        await self._held.aclose()
