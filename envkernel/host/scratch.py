"""A private folder for one process's sockets and temporary files."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "envlab-scratch-"
_LONGEST_PARENT = 40  # A socket's whole path may have about 100 bytes.
_GRACE_S = 10


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """The folder is locked while in use. One left by a killed process goes at the next call."""
    parent = Path(tempfile.gettempdir()).resolve()
    if len(os.fsencode(parent)) > _LONGEST_PARENT:
        parent = Path("/tmp")
    _sweep(parent)
    path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with _locked(path):
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)


def _sweep(parent: Path) -> None:
    for path in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            info = path.lstat()
            # A new folder that is still empty may be just about to be locked.
            is_new = time.time() - info.st_mtime < _GRACE_S and not os.listdir(path)
            if info.st_uid == os.getuid() and not is_new:
                with _locked(path):
                    shutil.rmtree(path, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(fd)
