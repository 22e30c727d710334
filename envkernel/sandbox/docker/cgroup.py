"""A container's own counters, read from inside it, under either version of cgroups."""

import re
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")
_REFUSALS = {
    "memory": ("oom_kill ", "memory.events", "memory/memory.oom_control"),
    "processes": ("max ", "pids.events", "pids/pids.events"),
}


def refusals() -> dict[str, int]:
    """How often Linux has had to enforce each limit."""
    return {limit: _count(*place) for limit, place in _REFUSALS.items()}


def memory_in_files() -> int:
    return _count("shmem ", "memory.stat", "memory/memory.stat")


def processor_seconds() -> float:
    return _count("usage_usec ", "cpu.stat") / 1e6 or _count("", "cpuacct/cpuacct.usage") / 1e9


def _count(label: str, *names: str) -> int:
    for name in names:
        try:
            if found := re.search(rf"^{label}(\d+)", (_ROOT / name).read_text(), re.MULTILINE):
                return int(found[1])
        except OSError:
            continue
    return 0
