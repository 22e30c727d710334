"""IPython's shell, where `!command &` works and a replaced `$name` does not go unnoticed."""

import os
import re
import shutil
import subprocess
import sys
from typing import Any

from ipykernel.zmqshell import ZMQInteractiveShell
from IPython.utils.process import system  # type: ignore[attr-defined]

_ENDS_IN_A_JOB = re.compile(r"(?<![&\\])&\s*$")
_VARIABLE = re.compile(r"(?<!\$)\$([A-Za-z_]\w*)")
_PIP_ADVICE = "pip has no way out of this sandbox by itself. Use: lab install NAME..."
_JOB_LOG = "nohup.out"


class LabShell(ZMQInteractiveShell):
    def system(self, cmd: str) -> None:
        """As ipykernel's own, which must be called by the cell itself to see its variables."""
        command = self.var_expand(cmd, depth=1)  # type: ignore[no-untyped-call]
        if "ENVLAB_MODEL" in os.environ:  # People know of this, and a model is seldom told.
            _point_out(
                {name for name in _VARIABLE.findall(cmd) if _was_replaced(name, cmd, command)}
            )
        status = _start_job(command) if _ENDS_IN_A_JOB.search(command) else system(command)
        self.user_ns["_exit_code"] = status
        if status and getattr(self, "system_raise_on_error", False):
            raise subprocess.CalledProcessError(status, cmd)

    def init_magics(self) -> Any:
        super().init_magics()  # type: ignore[no-untyped-call]
        self._ipython_pip = self.find_line_magic("pip")  # type: ignore[no-untyped-call]
        self.register_magic_function(self._pip, "line", "pip")

    def _pip(self, line: str) -> None:
        """Run pip in this kernel's environment. `%install` works where pip has no network."""
        self._ipython_pip(line)
        if self.user_ns.get("_exit_code") and "install" in line.split():
            print(_PIP_ADVICE, file=sys.stderr)


def _was_replaced(name: str, written: str, expanded: str) -> bool:
    """`$$name` becomes `$name`, so both spellings count."""
    return expanded.count(f"${name}") < written.count(f"${name}")


def _point_out(replaced: set[str]) -> None:
    for name in sorted(replaced):
        note = f"[${name} was replaced by the Python variable {name}. The shell's own is $${name}.]"
        print(note, file=sys.stderr, flush=True)


def _start_job(command: str) -> int:
    print(f"[Started in the background. Output that is not redirected goes to {_JOB_LOG}.]")
    with open(_JOB_LOG, "ab") as log:
        return subprocess.call(
            [shutil.which("bash") or "/bin/sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
