"""A process for an evaluator that runs submitted code within itself, and so may die of it."""

import json
import os
import select
import signal
import socket
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from judge.evaluator import CannotGrade, Invalid, Score

Grade = Callable[[str], Score]


class Worker:
    """It grades one program. The fork comes first, since a loaded evaluator may have threads."""

    def __init__(self, name: str, load: Callable[[], Grade]) -> None:
        """Raises CannotGrade if the evaluator, whose file is `name`, cannot be loaded."""
        self._socket, theirs = socket.socketpair()
        self._pid = os.fork()
        if self._pid == 0:
            self._socket.close()
            _serve(theirs, name, load)
        theirs.close()
        self._replies = self._socket.makefile("rb")
        if self._receive() is None:
            raise CannotGrade(f"{name} {self._await_end()}, while it was being imported.")

    def grade(self, path: str, patience: float) -> Score:
        """Raises Invalid, CannotGrade, or TimeoutError after `patience` seconds."""
        self._socket.sendall(json.dumps(path).encode() + b"\n")
        if not select.select([self._socket], [], [], patience)[0]:
            os.kill(self._pid, signal.SIGKILL)
            self._await_end()
            raise TimeoutError
        reply = self._receive()
        how = self._await_end()
        if reply is None:
            raise Invalid(f"the program {how}")
        if "invalid" in reply:
            raise Invalid(reply["invalid"])
        return Score(**reply)

    def _receive(self) -> dict[str, Any] | None:
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            return None
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            raise CannotGrade(reply["error"])
        return reply

    def _await_end(self) -> str:
        return describe_exit(os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1]))


def describe_exit(status: int) -> str:
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def _serve(channel: socket.socket, name: str, load: Callable[[], Grade]) -> NoReturn:
    def send(reply: dict[str, Any]) -> None:
        channel.sendall(json.dumps(reply).encode() + b"\n")

    # The evaluator's own children must not keep the channel open once it has died.
    os.register_at_fork(after_in_child=channel.close)
    try:
        grade = load()
        send({})
        with channel.makefile("rb") as requests:
            path = json.loads(requests.readline())
        send(vars(grade(path)))
    except Invalid as error:
        send({"invalid": str(error)})
    except BaseException as error:  # noqa: BLE001 - even `sys.exit(0)` in an evaluator is an error.
        lines = traceback.format_exception(error)
        send({"error": f"{name} raised {lines[-1].strip()}\n{''.join(lines)}"})
    finally:
        os._exit(0)
