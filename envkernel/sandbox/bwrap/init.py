"""Process 1 of a sandbox: starts commands for the host, and reports their ends.

When it exits, Linux kills everything else in the sandbox. It exits when the host's socket
closes, so a sandbox never outlives its owner. bwrap's --die-with-parent is no substitute: a kill
in bwrap's first milliseconds leaves half a sandbox waiting for ever.

Usage: python -IS init.py SOCKET_FD MAX_FILE_BYTES MAX_PROCESSES
"""

# `signal` and `socket` import `enum`, which would double a sandbox's start-up.
import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import marshal
import os
import resource
import select
import sys

PR_SET_DUMPABLE = 4
KEYCTL = {"x86_64": 250, "aarch64": 219}
KEYCTL_JOIN_SESSION_KEYRING = 1
MAX_REQUEST = 1 << 18


def main(socket_fd: int, max_file: int, max_processes: int) -> None:
    protect_self()
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: max_file,
        resource.RLIMIT_NPROC: max_processes,
    }
    host = _socket.socket(fileno=socket_fd)
    os.set_inheritable(socket_fd, False)
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)

    # With this descriptor the host reaches the sandbox's files, sockets and /proc by itself.
    root = os.open("/", os.O_RDONLY)
    tcp = _socket.socket().detach()  # It stays in the sandbox's network, whoever binds it.
    gifts = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (root, tcp))
    host.sendmsg([b"ready"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, gifts)])
    os.close(tcp)

    running: dict[int, int] = {}  # The host's numbers for commands, by process id.
    groups: dict[int, int] = {}  # The reverse. A command's group can outlive it.
    while True:
        ready, _, _ = select.select([socket_fd, woken], [], [])
        if woken in ready:
            os.read(woken, 4096)
            report_ends(host, running)
        if socket_fd in ready:
            data, extra, _, _ = host.recvmsg(MAX_REQUEST, 64, _socket.MSG_CMSG_CLOEXEC)
            if not data:
                return
            number, *request = marshal.loads(data)
            if extra:
                fds = memoryview(extra[0][2]).cast("i").tolist()
                try:
                    groups[number] = spawn(request[0], request[1], fds, limits)
                    running[groups[number]] = number
                except OSError:
                    host.send(b"%d 126" % number)
            elif number in groups:
                signal_group(groups[number], request[0], groups[number] in running)


def protect_self() -> None:
    """Make sure that nothing in the sandbox can stop or steer this process."""
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # No ptrace, no /proc/1/mem, no /proc/1/fd.
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # Process 1 gets only signals that it handles.
    if keyctl := KEYCTL.get(os.uname().machine):
        libc.syscall(keyctl, KEYCTL_JOIN_SESSION_KEYRING, 0)  # Leave the user's keyring behind.


def spawn(argv: list[str], env: dict[str, str], fds: list[int], limits: dict[int, int]) -> int:
    try:
        if pid := os.fork():
            return pid
        become(argv, env, fds, limits)
        raise AssertionError("unreachable")
    finally:
        for fd in fds:
            os.close(fd)


def become(argv: list[str], env: dict[str, str], fds: list[int], limits: dict[int, int]) -> None:
    try:
        os.setsid()
        for target, fd in enumerate(fds):
            os.dup2(fd, target)
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these two.
            _signal.signal(number, _signal.SIG_DFL)
        for kind, value in limits.items():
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


def report_ends(host: _socket.socket, running: dict[int, int]) -> None:
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if not pid:
            return
        if pid in running:
            host.send(b"%d %d" % (running.pop(pid), os.waitstatus_to_exitcode(status)))


def signal_group(pid: int, number: int, running: bool) -> None:
    try:
        os.killpg(pid, number)
    except ProcessLookupError:
        if running:  # So new that it has no group of its own yet.
            os.kill(pid, number)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
