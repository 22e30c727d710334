"""The bwrap program on this machine, and what to do when it will not start."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from envkernel.sandbox.base import SandboxError
from envkernel.sandbox.bwrap import seccomp

_INSTALL = "Install bubblewrap 0.6 or newer, for example with `sudo apt-get install bubblewrap`."
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Started by root, bwrap keeps root's capabilities unless it is given all of these.
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--as-pid-1"),
)


def find() -> str:
    if sys.platform != "linux":
        raise SandboxError("bubblewrap needs Linux.")
    program = shutil.which("bwrap") or shutil.which("bwrap", path=os.defpath)
    if program is None:
        raise SandboxError(f"bwrap is missing. {_INSTALL}")
    return program


def has(option: str) -> bool:
    """Ubuntu 22.04 and RHEL 9 ship a bubblewrap without --disable-userns and --size."""
    return f" {option} " in _answer(find(), "--help")


@cache
def _answer(program: str, option: str) -> str:
    return subprocess.run([program, option], capture_output=True, text=True, env={}).stdout


@contextmanager
def command() -> Iterator[tuple[list[str], list[int]]]:
    """How to start bwrap, and the descriptors to pass to it."""
    argv = [*_with_read_only_devices(), find(), *_ISOLATION]
    if has("--disable-userns"):
        yield [*argv, "--disable-userns"], []
        return
    fd = seccomp.no_user_namespaces()
    try:
        yield [*argv, "--seccomp", str(fd)], [fd]
    finally:
        os.close(fd)


def _with_read_only_devices() -> list[str]:
    """Root's sandbox owns the host's /dev/null and could change its mode.

    bwrap cannot mount a device read-only, but it inherits that from a mount namespace around it.
    """
    unshare = shutil.which("unshare", path=os.defpath)
    if os.geteuid() != 0 or not unshare:
        return []
    script = 'mount -o remount,bind,ro /dev 2>/dev/null; exec "$@"'
    return [unshare, "--map-root-user", "--mount", "/bin/sh", "-c", script, "sh"]


def check() -> None:
    _try(find())


@cache
def _try(program: str) -> None:
    """A failure is not remembered."""
    trial = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]
    with command() as (argv, fds):
        done = subprocess.run(
            [*argv, *trial], capture_output=True, input=b"", env={}, cwd="/", pass_fds=fds
        )
    if done.returncode:
        raise explain(done.stderr.decode(errors="replace"))


def version() -> str:
    return _answer(find(), "--version").strip()


def counts_processes_by_sandbox() -> bool:
    """Before Linux 5.14, RLIMIT_NPROC counts all of the user's processes on the machine."""
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14)


def explain(stderr: str) -> SandboxError:
    if "Unknown option" in stderr:
        fix = _INSTALL
    elif not re.search("not permitted|Permission denied|namespace", stderr):
        fix = "Run `envlab doctor` to check this machine."
    elif _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        fix = (
            "This system restricts user namespaces with AppArmor. To allow them for bwrap alone:\n"
            f"  echo 'abi <abi/4.0>, profile bwrap {find()} flags=(unconfined) {{ userns, }}'"
            " | sudo tee /etc/apparmor.d/bwrap\n"
            "  sudo apparmor_parser -r /etc/apparmor.d/bwrap"
        )
    else:
        fix = (
            "bubblewrap needs user namespaces. On a host, run `sudo sysctl "
            "user.max_user_namespaces=15000`. A container needs `--security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    return SandboxError(f"bubblewrap cannot start: {stderr.strip() or 'it ended at once'}\n{fix}")
