"""What a sandbox sees of the host: bwrap's arguments for the file system and the variables."""

import os
from pathlib import Path

from envkernel.sandbox.base import WORKSPACE, SandboxSpec
from envkernel.sandbox.bwrap import program
from envkernel.sandbox.bwrap.software import HostSoftware
from envkernel.sandbox.runtime import (
    devices,
    kept_folders,
    memory_folders,
    read_only,
    shown_at,
    variables_of,
)


def arguments(spec: SandboxSpec) -> list[str]:
    software = spec.software
    assert isinstance(software, HostSoftware)
    args = ["--proc", "/proc", *_guard_proc(has_gpus=bool(spec.gpus)), "--dev", "/dev"]
    for folder in memory_folders(spec):
        if program.has("--size"):  # Without it, the watchdog alone keeps the limit.
            args += ["--size", str(spec.limits.memory)]
        args += ["--tmpfs", folder]
    for folder, path in kept_folders(spec).items():
        args += ["--bind", str(path), folder]

    for place, device in devices(spec).items():
        args += ["--dev-bind", str(device), place]
    if spec.gpus:
        args += ["--ro-bind-try", "/sys", "/sys"]  # CUDA looks there for its driver.
    mounts = read_only(spec, software.binds)
    for target, source in mounts.items():
        args += ["--ro-bind", str(source), str(target)] if source else ["--tmpfs", str(target)]
    for link, destination in software.links.items():
        if not shown_at(link, mounts):
            args += ["--symlink", str(destination), str(link)]
    for folder in ("/", "/dev", *(str(mask) for mask in mounts if not mounts[mask])):
        args += ["--remount-ro", folder]

    for name, value in variables_of(software.variables, spec).items():
        args += ["--setenv", name, value]
    return [*args, "--chdir", WORKSPACE]


def _guard_proc(has_gpus: bool) -> list[str]:
    """A sandbox that root has started could write to /proc/sys and its like.

    CUDA names its threads through /proc/self, so with GPUs the processes' own files stay writable.
    """
    if not has_gpus:
        return ["--remount-ro", "/proc"]
    args = []
    for name in sorted(os.listdir("/proc")):
        path = Path("/proc", name)
        if name.isdigit() or path.is_symlink():
            continue
        if path.is_dir() or path.stat().st_mode & 0o222:
            args += ["--ro-bind-try", str(path), str(path)]
    return args
