"""What process 1 of a sandbox does on any backend: protect itself, start and signal commands."""

# `signal` imports `enum`, which would double the start-up of a bubblewrap sandbox.
import _signal  # type: ignore[import-not-found]
import ctypes
import os
import resource

PR_SET_DUMPABLE = 4
KEYCTL = {"x86_64": 250, "aarch64": 219}
KEYCTL_JOIN_SESSION_KEYRING = 1
ENDS_WITH_IT = "ENVLAB_ENDS_WITH_IT"  # As in base.py, which is too slow to import here.


class Commands:
    """Each has the number that the host gave it."""

    def __init__(self, max_file: int, max_processes: int = -1) -> None:
        self._limits = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_FSIZE: max_file,
            resource.RLIMIT_NPROC: max_processes,
        }
        self._running: dict[int, int] = {}  # Numbers, by process id.
        self._groups: dict[int, int] = {}  # The reverse. A command's group can outlive it.
        self._marks: dict[int, str] = {}  # The values of ENDS_WITH_IT, by process id.

    def start(self, number: int, argv: list[str], env: dict[str, str], fds: list[int]) -> bool:
        """`fds` become its three streams, and are closed here. False if it cannot be forked."""
        try:
            if not (pid := os.fork()):
                self._become(argv, env, fds)
        except OSError:
            return False
        finally:
            for fd in fds:
                os.close(fd)
        self._groups[number] = pid
        self._running[pid] = number
        if ENDS_WITH_IT in env:
            self._marks[pid] = env[ENDS_WITH_IT]
        return True

    def signal(self, number: int, signum: int) -> None:
        if (pid := self._groups.get(number)) is None:
            return
        try:
            os.killpg(pid, signum)
        except ProcessLookupError:
            if pid in self._running:  # So new that it has no group of its own yet.
                os.kill(pid, signum)

    def kill_leaders(self) -> list[int]:
        """Each command's first process, and not the rest of its group."""
        for pid in self._running:
            _kill(pid)
        return list(self._running)

    def reap(self) -> list[tuple[int, int]]:
        """The number and the exit status of each command that has ended."""
        ended: list[tuple[int, int]] = []
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return ended
            if not pid:
                return ended
            if pid in self._marks:
                _kill_marked(self._marks.pop(pid))
            if pid in self._running:
                ended.append((self._running.pop(pid), os.waitstatus_to_exitcode(status)))

    def _become(self, argv: list[str], env: dict[str, str], fds: list[int]) -> None:
        try:
            os.setsid()
            for target, fd in enumerate(fds):
                os.dup2(fd, target)
            for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these two.
                _signal.signal(number, _signal.SIG_DFL)
            for kind, value in self._limits.items():
                hard = resource.getrlimit(kind)[1]
                if value >= 0 and (hard < 0 or value < hard):
                    resource.setrlimit(kind, (value, value))
            os.execvpe(argv[0], argv, {**os.environ, **env})
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            os.write(2, f"{argv[0]}: {reason}\n".encode(errors="replace"))
            os._exit(127 if isinstance(error, FileNotFoundError) else 126)
        finally:
            os._exit(126)


def _kill_marked(mark: str) -> None:
    if mark == "all":
        _kill(-1)
        return
    variable = f"{ENDS_WITH_IT}={mark}".encode()
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/environ", "rb") as file:
                is_marked = variable in file.read().split(b"\0")
        except OSError:
            continue
        if is_marked:
            _kill(int(name))


def _kill(pid: int) -> None:
    try:  # noqa: SIM105 - `contextlib` is slow to import.
        os.kill(pid, _signal.SIGKILL)
    except OSError:
        pass


def protect_self() -> None:
    """Make sure that nothing in the sandbox can stop or steer this process."""
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # No ptrace, no /proc/1/mem, no /proc/1/fd.
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # Process 1 gets only signals that it handles.
    if keyctl := KEYCTL.get(os.uname().machine):
        libc.syscall(keyctl, KEYCTL_JOIN_SESSION_KEYRING, 0)  # Leave the user's keyring behind.
