"""This machine's GPUs, and their leases: one holder for each, first come first served.

A lease is a lock on the device's own file, and a place in the queue is a locked ticket. Linux
drops both when their process dies, so there is no daemon and nothing to clean up.
"""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from envkernel.sandbox.base import Gpu
from judge.errors import BadInput

_QUEUE = Path("/tmp/envlab-gpu-queue")
"""Not under $TMPDIR, which differs between the users who share the GPUs."""
_CONTROLS = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")
_POLL_S = 0.05
_DEV = Path("/dev")
_DRIVER = Path("/proc/driver/nvidia/gpus")


def find_gpus() -> list[Gpu]:
    """Those in ENVLAB_GPUS, or else all that CUDA_VISIBLE_DEVICES leaves. Raises BadInput."""
    uuids = _uuids()
    if (given := os.environ.get("ENVLAB_GPUS")) is not None:
        names = filter(None, map(str.strip, given.split(",")))
        paths = [Path(_DEV / f"nvidia{n}" if n.isdecimal() else n).resolve() for n in names]
        if path := next((path for path in paths if not _can_open(path)), None):
            raise BadInput(f"ENVLAB_GPUS names {path}, which is not a device that can be opened.")
    else:
        found = sorted(_DEV.glob("nvidia[0-9]*"), key=lambda p: (len(p.name), p.name))
        found.sort(key=lambda path: list(uuids).index(path) if path in uuids else len(uuids))
        paths = list(filter(_can_open, found))
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            words = visible.replace(" ", "").split(",")
            paths = [p for n, p in enumerate(paths) if str(n) in words or uuids.get(p) in words]
    if any(path in uuids for path in paths):
        _require_unified_memory()
    return [
        Gpu(path, tuple(filter(Path.exists, map(path.with_name, _CONTROLS))), uuids.get(path))
        for path in dict.fromkeys(paths)
    ]


@asynccontextmanager
async def lease(
    gpus: Sequence[Gpu], count: int, on_wait: Callable[[], object] = lambda: None
) -> AsyncIterator[list[Gpu]]:
    """Wait for `count` of these, all at once. `on_wait` is called if they are not free now."""
    with ExitStack() as held:
        taken: list[Gpu] = []
        if count:
            with _ticket(gpus) as ticket:
                has_waited = False
                while not (taken := _take(_not_wanted_before(ticket, gpus), count, held)):
                    if not has_waited:
                        on_wait()
                    has_waited = True
                    await asyncio.sleep(_POLL_S)
        yield taken


class SharedLease:
    """One lease for several holders, which lasts until the last of them lets go."""

    def __init__(self, gpus: Sequence[Gpu], count: int) -> None:
        self._gpus = gpus
        self._count = count
        self._holders = 0
        self._turn = asyncio.Lock()
        self._held = AsyncExitStack()
        self._taken: list[Gpu] = []

    @asynccontextmanager
    async def hold(self, on_wait: Callable[[], object]) -> AsyncIterator[list[Gpu]]:
        async with self._turn:
            if not self._holders:
                wanted = lease(self._gpus, self._count, on_wait)
                self._taken = await self._held.enter_async_context(wanted)
            self._holders += 1
        try:
            yield self._taken
        finally:
            self._holders -= 1
            if not self._holders:
                await self._held.aclose()


def _take(gpus: Sequence[Gpu], count: int, held: ExitStack) -> list[Gpu]:
    with ExitStack() as trial:
        taken = []
        for gpu in gpus:
            with suppress(BlockingIOError):
                trial.enter_context(_locked(gpu.device, fcntl.LOCK_EX))
                taken.append(gpu)
            if len(taken) == count:
                held.push(trial.pop_all())
                return taken
    return []


@contextmanager
def _ticket(gpus: Sequence[Gpu]) -> Iterator[Path]:
    """Its name is the time, by a clock that all processes share. It lists the devices wanted."""
    with suppress(FileExistsError):
        _QUEUE.mkdir()
        _QUEUE.chmod(0o1777)
    ticket = _QUEUE / f"{time.monotonic_ns():020}-{os.urandom(4).hex()}"
    with ticket.with_suffix(".new").open("x") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os.fchmod(file.fileno(), 0o644)
        print(*(gpu.device for gpu in gpus), sep="\n", file=file, flush=True)
        os.rename(file.name, ticket)
        try:
            yield ticket
        finally:
            ticket.unlink(missing_ok=True)


def _not_wanted_before(ticket: Path, gpus: Sequence[Gpu]) -> list[Gpu]:
    wanted: set[str] = set()
    for other in _QUEUE.glob("*"):
        if other.name < ticket.name and not other.suffix:
            with suppress(OSError):
                try:
                    with _locked(other, fcntl.LOCK_SH):
                        other.unlink()  # Its owner is dead.
                except BlockingIOError:
                    wanted.update(other.read_text().splitlines())
    return [gpu for gpu in gpus if str(gpu.device) not in wanted]


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        fcntl.flock(fd, how | fcntl.LOCK_NB)
        yield
    finally:
        os.close(fd)


def _can_open(path: Path) -> bool:
    """A scheduler such as Slurm leaves the files of other jobs' GPUs there, and bars them."""
    try:
        os.close(os.open(path, os.O_RDWR | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _require_unified_memory() -> None:
    """CUDA makes this device when it first starts after a boot, which it cannot in a sandbox."""
    device = _DEV / "nvidia-uvm"
    if not device.exists() and shutil.which("nvidia-modprobe"):
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(["nvidia-modprobe", "-u", "-c=0"], capture_output=True, timeout=60)
    if not device.exists():
        raise BadInput(f"{device} is missing, and CUDA needs it. Run: sudo nvidia-modprobe -u -c=0")


def _uuids() -> dict[Path, str]:
    """In the order of their PCI addresses, which is how nvidia-smi counts them."""
    uuids = {}
    for file in sorted(_DRIVER.glob("*/information")):
        facts = dict(re.findall(r"(?m)^(.+?):\s*(\S+)", file.read_text(errors="replace")))
        if "Device Minor" in facts and facts.get("GPU UUID", "?").count("?") == 0:
            uuids[_DEV / f"nvidia{facts['Device Minor']}"] = facts["GPU UUID"]
    return uuids
