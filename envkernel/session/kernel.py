"""Start the kernel in a session's sandbox, and start it again on the same address."""

import asyncio
import json
import secrets
import signal
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from envkernel.host.aio import first
from envkernel.host.rpc import Operations
from envkernel.sandbox.base import CHANNELS, ENDS_WITH_IT, File, Process, Sandbox
from envkernel.sandbox.streams import Tail, as_module, describe_exit, follow
from envkernel.session.iopub import Recorder
from envkernel.session.sandbox import SessionSandbox
from judge.errors import LabError, MachineFault

PORTS = {"shell_port": 1, "iopub_port": 2, "stdin_port": 3, "control_port": 4, "hb_port": 5}
_START_TIMEOUT_S = 60
_TRIES_TO_START = 3


def new_connection(scratch: Path) -> dict[str, Any]:
    """Jupyter connection info for Unix sockets in a new folder that no sandbox can see."""
    return {
        "transport": "ipc",
        "ip": str(Path(tempfile.mkdtemp(prefix="k", dir=scratch), "kernel")),
        "key": secrets.token_hex(16),
        "signature_scheme": "hmac-sha256",
        **PORTS,
    }


class Exit(NamedTuple):
    returncode: int
    reason: str
    last: bool
    """The session is over, so no other kernel can start."""


class KernelHost:
    def __init__(
        self,
        sandbox: SessionSandbox,
        scratch: Path,
        output_limit: int,
        recorder: Recorder | None = None,
        env: dict[str, str] | None = None,
        ends_children: bool = False,
    ) -> None:
        """With `ends_children`, even those that have left its process group end with a kernel."""
        self._ends_children = ends_children
        self._has_started = False
        self.connection = new_connection(scratch)
        self._sandbox = sandbox
        self._env = {"ENVLAB_OUTPUT_LIMIT": str(output_limit)} | (env or {})
        self._recorder = recorder
        self._process: Process | None = None
        self._exit: asyncio.Task[Exit] | None = None
        self._signalled = False
        self._starting = asyncio.Lock()

    @property
    def running(self) -> bool:
        return self._exit is not None and not self._exit.done()

    @property
    def operations(self) -> Operations:
        """What a provisioner may ask."""
        return {"start_kernel": self.start, "wait_kernel": self.wait, "signal_kernel": self.signal}

    async def start(self) -> dict[str, Any]:
        """Replace any running kernel. Returns once the new one's first cell will be recorded."""
        async with self._starting:
            return await self._start()

    async def ensure(self) -> dict[str, Any]:
        """Like `start`, but a running kernel is kept."""
        async with self._starting:
            return self.connection if self.running else await self._start()

    async def _start(self) -> dict[str, Any]:
        """If none has ever started, and no limit is why, no agent can be to blame."""
        for _ in range(_TRIES_TO_START):
            await self.signal(signal.SIGKILL)
            await self.settle()
            sandbox = await self._sandbox.running()
            try:
                await self._start_in(sandbox)
            except LabError as error:
                if sandbox.failure or self._sandbox.closed:
                    raise
                problem = str(error)
            else:
                self._has_started = True
                return self.connection
        raise LabError(problem) if self._has_started else MachineFault(problem)

    async def _start_in(self, sandbox: Sandbox) -> None:
        name = f"kernel-{secrets.token_hex(4)}"  # An earlier kernel may have left its sockets.
        file = Path(self.connection["ip"]).with_suffix(".json")
        file.write_text(json.dumps(self.connection | {"ip": f"{CHANNELS}/{name}"}))
        await sandbox.copy_in({f"{name}.json": File(file)}, CHANNELS)
        argv = [*as_module(sandbox, "envkernel.kernel"), "-f", f"{CHANNELS}/{name}.json"]
        env = self._env | ({ENDS_WITH_IT: name} if self._ends_children else {})
        self._process = await sandbox.exec([*argv, "--HistoryManager.hist_file=:memory:"], env)
        self._process.stdin.close()
        if self._sandbox.closed:  # Its sandbox may live on for a verdict, and no kernel must.
            self._process.signal(signal.SIGKILL)
        self._signalled = False
        self._exit = asyncio.create_task(self._outlive(sandbox, self._process))
        try:
            await asyncio.wait_for(
                first(self._connect(sandbox, name), self._exit), _START_TIMEOUT_S
            )
        except TimeoutError:
            await self.signal(signal.SIGKILL)
            raise LabError(f"The kernel did not start within {_START_TIMEOUT_S} seconds.") from None
        except LabError:
            if sandbox.alive:
                raise
        if self._exit.done() or not sandbox.alive:
            raise LabError((await self.wait()).reason)

    async def wait(self) -> Exit:
        """Return when the current kernel has ended."""
        if self._exit is None:
            raise LabError("No kernel has been started.")
        return await asyncio.shield(self._exit)

    async def signal(self, number: int) -> None:
        if self._process and self.running:
            self._signalled |= number in (signal.SIGKILL, signal.SIGTERM)
            self._process.signal(number)

    async def settle(self) -> None:
        """Once the kernel has been killed, wait until all that it did is recorded."""
        if self._exit:
            await self.wait()

    async def _connect(self, sandbox: Sandbox, name: str) -> None:
        address = self.connection["ip"]
        for port in PORTS.values():
            while not await sandbox.expose(f"{name}-{port}", Path(f"{address}-{port}")):
                await asyncio.sleep(0.004)
        if self._recorder:
            await self._recorder.attach(f"ipc://{address}-{PORTS['iopub_port']}")

    async def _outlive(self, sandbox: Sandbox, process: Process) -> Exit:
        printed = Tail()
        returncode = await follow(process, printed)
        process.signal(signal.SIGKILL)  # Its workers, which could go on writing answers.
        reason = self._sandbox.closed or f"The kernel {describe_exit(sandbox, returncode)}."
        died = returncode != 0 and not self._signalled and not self._sandbox.closed
        if died and printed.text.strip():
            reason += f" Its last words:\n{printed.text.strip()[-1000:]}"
        if self._recorder:
            self._recorder.detach(reason if died else None)
        return Exit(returncode, reason, bool(self._sandbox.closed))
