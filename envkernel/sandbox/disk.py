"""The limit on the folders that the host keeps. No backend has one of its own, so it is polled."""

import asyncio
import time
from pathlib import Path

from envkernel.sandbox.base import SandboxSpec
from envkernel.sandbox.runtime import kept_folders
from judge.files import MAX_DEPTH, walk
from judge.units import format_size

_EVERY_S = 0.5


async def watch_disk(spec: SandboxSpec, active: asyncio.Event) -> str:
    """Return once the limit is exceeded, with a phrase. It looks only after `active` is set."""
    if not (folders := list(kept_folders(spec).values())):
        await asyncio.Future()
    # A workspace that starts over the limit may stay there, so that it can be cleaned up.
    at_start = await asyncio.to_thread(_disk_use, folders)
    allowed = max(spec.limits.disk, at_start or 0)
    while True:
        await active.wait()
        active.clear()
        began = time.monotonic()
        used = await asyncio.to_thread(_disk_use, folders)
        if used is None:
            return f"nested folders more than {MAX_DEPTH} deep, where they cannot be measured"
        if used > allowed:
            return f"used more than {format_size(spec.limits.disk)} of disk"
        await asyncio.sleep(max(_EVERY_S, 10 * (time.monotonic() - began)))


def _disk_use(folders: list[Path]) -> int | None:
    """Bytes on disk, or None if some are out of the walk's reach."""
    used = 0
    linked: set[int] = set()
    try:
        for entry in (entry for folder in folders for entry in walk(folder, skip=())):
            if entry.problem and entry.path.count("/") >= MAX_DEPTH:
                return None
            if entry.stat.st_ino not in linked:
                used += max(entry.stat.st_blocks * 512, 512)
            if entry.is_file and entry.stat.st_nlink > 1:
                linked.add(entry.stat.st_ino)
    except (PermissionError, FileNotFoundError):
        pass
    return used
