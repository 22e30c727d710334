"""Lets any Jupyter client start `envkernel`. jupyter_client calls every method here.

The first launch starts a supervisor, which owns the sandbox and the kernel. A restart asks the
same supervisor for a new kernel, so the run and its budget go on.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning.provisioner_base import KernelProvisionerBase

from envkernel.client import Launched, Pending, SupervisorGone, launch
from judge.errors import BadInput, LabError
from judge.text import printable

_OPTIONS = ("task", "time", "seed", "sandbox", "home")
"""Each is read from the variable ENVLAB_<NAME>."""
_BATCH_TOOLS = ("papermill", "jupyter-execute")


class Provisioner(KernelProvisionerBase):
    _supervisor: Launched | None = None
    _exit: Pending | None = None
    """The supervisor's answer to this comes when the kernel ends."""
    _returncode = 0
    _asked_to_end = False
    _death = ""

    @property
    def has_process(self) -> bool:
        return self._exit is not None

    async def pre_launch(self, **kwargs: Any) -> dict[str, Any]:
        return await super().pre_launch(cmd=[], **kwargs)

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> KernelConnectionInfo:
        try:
            if self._supervisor is None:
                self._supervisor = await asyncio.to_thread(launch, _request(kwargs["env"]))
            info = await self._call("start_kernel")
        except LabError as error:
            if _program() in _BATCH_TOOLS:  # It would bury the message under two tracebacks.
                print(f"envlab: {printable(str(error))}", file=sys.stderr)
                raise SystemExit(2 if isinstance(error, BadInput) else 1) from None
            raise
        self._exit = self._supervisor.control.begin("wait_kernel")
        self._asked_to_end, self._death = False, ""
        self.connection_info = cast(KernelConnectionInfo, info | {"key": info["key"].encode()})
        return self.connection_info

    async def poll(self) -> int | None:
        if self._exit and self._exit.ready():
            pending, self._exit = self._exit, None
            try:
                self._returncode, reason = pending.result()
            except SupervisorGone:
                self._returncode, reason = 1, "The supervisor has ended."
            if not self._asked_to_end:
                self._death = reason
                self.log.warning("envlab: %s", printable(reason))
        return None if self._exit else self._returncode

    async def wait(self) -> int | None:
        while await self.poll() is None:
            await asyncio.sleep(0.02)
        return self._returncode

    async def send_signal(self, signum: int) -> None:
        with suppress(SupervisorGone):
            await self._call("signal_kernel", number=signum)

    async def kill(self, restart: bool = False) -> None:
        self._asked_to_end = True
        await self.send_signal(signal.SIGKILL)

    async def terminate(self, restart: bool = False) -> None:
        self._asked_to_end = True
        await self.send_signal(signal.SIGTERM)

    async def shutdown_requested(self, restart: bool = False) -> None:
        self._asked_to_end = True

    async def cleanup(self, restart: bool = False) -> None:
        """The client is done. Return once the run is graded and its scores are published."""
        await self.poll()
        if restart or self._supervisor is None:
            return
        with suppress(SupervisorGone):
            if self._supervisor.run and isinstance(sys.exception(), KeyboardInterrupt):
                await self._call("stop")
            await self._call("release", failure=self._death)
        supervisor, self._supervisor = self._supervisor, None
        await asyncio.to_thread(supervisor.process.wait)
        if supervisor.run and _program() in _BATCH_TOOLS:
            print(f"envlab: this run is recorded in {supervisor.run}", file=sys.stderr)

    async def _call(self, op: str, **fields: Any) -> Any:
        if self._supervisor is None:
            raise SupervisorGone
        return await asyncio.to_thread(self._supervisor.control.call, op, **fields)


def _request(env: Mapping[str, str]) -> dict[str, Any]:
    options = {name: env.get(f"ENVLAB_{name.upper()}") for name in _OPTIONS}
    # The Jupyter server sets this variable, and batch tools do not.
    person = "JPY_SESSION_NAME" in env and "jupyter_server" in sys.modules
    client = "human" if person else "papermill" if "papermill" in sys.modules else "jupyter"
    return {"client": client} | {name: value for name, value in options.items() if value}


def _program() -> str:
    path = Path(os.fsdecode(sys.argv[0] if sys.argv else ""))
    return path.parent.name if path.name == "__main__.py" else path.name
