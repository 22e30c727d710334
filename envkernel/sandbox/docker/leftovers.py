"""What commands leave in a read-only container, and its removal. Process 1 does this."""

import os
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_QUEUES = "/dev/mqueue"
_SYSTEM_V = Path("/proc/sysvipc")
_NETWORK = Path("/proc/net")


def kill_all() -> None:
    """Return once they are dead. Whoever started them can still reap them."""
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, int(name), os.WEXITED | os.WNOWAIT)


def empty(folders: Sequence[str]) -> None:
    """Raises OSError."""
    for folder in (*folders, _QUEUES):
        for path in Path(folder).iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()


def traces(folders: Sequence[str]) -> list[object]:
    """Of the changes that `empty` does not undo."""
    processes = [name for name in os.listdir("/proc") if name.isdigit()]
    modes = [os.stat(folder).st_mode for folder in folders]
    shared = [path.read_text() for path in sorted(_SYSTEM_V.glob("*"))]
    ports = [path.read_text() for path in sorted(_NETWORK.glob("tcp*"))]  # Closed ones linger.
    return [processes, modes, shared, ports, os.stat("/dev").st_mtime_ns]
