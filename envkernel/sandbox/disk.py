"""The limit on the folders that the host keeps. No backend has one of its own, so it is polled."""

import asyncio
import time
from pathlib import Path

from envkernel.sandbox.base import Excess, SandboxSpec
from envkernel.sandbox.runtime import kept_folders
from judge.files import MAX_DEPTH, walk
from judge.units import MB, format_size

_EVERY_S = 0.5
_ROOM_TO_CLEAN_UP = 16 * MB
"""An agent's CLI writes its history before it can delete anything."""


async def watch_disk(spec: SandboxSpec, active: asyncio.Event) -> str:
    """Return a phrase once the sandbox must be killed. It looks only after `active` is set."""
    if not (folders := list(kept_folders(spec).values())):
        await asyncio.Future()
    limit = spec.limits.disk

    def warn(used: int) -> int:
        """Returns what may be used until the excess is gone."""
        if not spec.is_forgiving:
            return used
        spec.on_excess(Excess("disk", used, "nothing"))
        return used + _ROOM_TO_CLEAN_UP

    # A workspace that starts over the limit may stay there, so that it can be cleaned up.
    at_start = 0
    if spec.may_start_full:
        measured = await asyncio.to_thread(_disk_use, folders)
        at_start = measured or 0
    allowed = warn(at_start) if at_start > limit else limit
    while True:
        await active.wait()
        active.clear()
        began = time.monotonic()
        used = await asyncio.to_thread(_disk_use, folders)
        if used is None:
            return f"nested folders more than {MAX_DEPTH} deep, where they cannot be measured"
        if used <= limit:
            allowed = limit
        elif allowed == limit and spec.is_forgiving:
            # The command that passed the limit may be just about to end by itself.
            allowed = warn(used) + limit // 4
        elif used > allowed:
            spec.on_excess(Excess("disk", used, "sandbox"))
            return f"used more than {format_size(limit)} of disk"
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
