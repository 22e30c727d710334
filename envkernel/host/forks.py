"""Start a Python module as a fork of a process that has loaded it, in place of a new Python.

Loading takes most of a short run's time. A fork is a process like any other, with its own session,
variables and streams. The parent has done nothing but load, so forks share no state of a run.
"""

import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NoReturn, Protocol

VARIABLE = "ENVLAB_FORKS"
"""The socket of the parent, if there is one."""

_ANSWER_WITHIN_S = 60


class Child(Protocol):
    pid: int
    stdin: IO[bytes] | None
    stdout: IO[bytes] | None

    def wait(self) -> int: ...


def start(
    module: str,
    args: Sequence[str],
    env: Mapping[str, str],
    cwd: Path | None = None,
    joins_streams: bool = False,
) -> Child:
    """In a new session, with pipes to it and from it. It is a fork if `env` names a parent."""
    if VARIABLE in env:
        try:
            return _Fork(module, args, env, cwd or Path.cwd(), joins_streams)
        except (OSError, ValueError):
            pass  # The parent has gone, which only makes the start slower.
    return subprocess.Popen(
        # -P: the current folder may be a workspace, and the host imports nothing from one.
        [sys.executable, "-P", "-m", module, *args],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if joins_streams else None,
        env=env,
        cwd=cwd,
        start_new_session=True,
    )


class _Fork:
    def __init__(
        self,
        module: str,
        args: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        joins_streams: bool,
    ) -> None:
        their_input, our_input = os.pipe()
        our_output, their_output = os.pipe()
        self.stdin: IO[bytes] | None = open(our_input, "wb")  # noqa: SIM115
        self.stdout: IO[bytes] | None = open(our_output, "rb")  # noqa: SIM115
        streams = [their_input, their_output, their_output if joins_streams else 2]
        job = {"module": module, "args": list(args), "env": dict(env), "cwd": str(cwd)}
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_ANSWER_WITHIN_S)
                connection.connect(env[VARIABLE])
                socket.send_fds(connection, [b"\n"], streams)
                connection.sendall(json.dumps(job).encode() + b"\n")
                self._answers = connection.makefile("rb")
                self.pid = int(self._answers.readline())
                connection.settimeout(None)
        except BaseException:
            self.stdin.close()
            self.stdout.close()
            raise
        finally:
            os.close(their_input)
            os.close(their_output)

    def wait(self) -> int:
        """Call it once."""
        with self._answers:
            return int(self._answers.readline() or -signal.SIGKILL)


def serve(listener: socket.socket) -> None:
    """Until standard input closes. This process must have no other thread."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    listener.close()
                    _watch(connection)
                finally:
                    os._exit(0)


def _watch(connection: socket.socket) -> None:
    """Only a parent learns how a process ended, so each fork gets one that passes it on."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as lines:
        job = json.loads(lines.readline())
    if (pid := os.fork()) == 0:
        os.setsid()
        connection.sendall(b"%d\n" % os.getpid())  # Only now can its group be killed.
        connection.close()
        _become(streams, **job)
    for fd in streams:
        os.close(fd)
    connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become(
    streams: list[int], module: str, args: list[str], env: dict[str, str], cwd: str
) -> NoReturn:
    status = 1
    try:
        for place, fd in enumerate(streams):
            os.dup2(fd, place)
            os.close(fd)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = [module, *args]
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as exit_:
        status = exit_.code if isinstance(exit_.code, int) else int(exit_.code is not None)
    except BaseException:  # noqa: BLE001 - it must never return into the parent's code.
        traceback.print_exc()
    finally:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)
