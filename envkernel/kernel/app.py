"""ipykernel, with `lab` at hand and a limit on output."""

import os
import sys
from typing import Any

import zmq
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from traitlets import Type, default

from envkernel.guest import lab
from envkernel.kernel.magics import LabMagics
from envkernel.kernel.session import CuttingSession
from envkernel.kernel.shell import LabShell


class EnvKernel(IPythonKernel):
    implementation = "envkernel"
    shell_class = Type(LabShell)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        assert self.shell
        sys.modules["lab"] = lab
        self.shell.push({"lab": lab}, interactive=False)
        self.shell.register_magics(LabMagics)
        if reason := os.environ.get("ENVLAB_CLOSED"):
            # The notebook's run is over. A cell says so, where a failed start would be a dialog.
            self.implementation = "envkernel-closed"
            refusal = [f"raise lab.LabError({reason!r})\n"]
            self.shell.input_transformers_cleanup.append(lambda _: refusal)


class EnvKernelApp(IPKernelApp):
    kernel_class = Type(EnvKernel, klass=IPythonKernel)

    @default("session")
    def _default_session(self) -> CuttingSession:
        return CuttingSession(int(os.environ["ENVLAB_OUTPUT_LIMIT"]), parent=self)

    def init_iopub(self, context: zmq.Context[Any]) -> None:
        # By default a slow client silently loses output. Queue it instead; memory has a limit.
        context.sndhwm = 0
        super().init_iopub(context)

    def init_code(self) -> None:
        """The kernel is up, so the workspace's modules can no longer get in its way."""
        super().init_code()
        sys.path.insert(0, "")
        if (kit := os.environ.get("ENVLAB_KIT", "?")) in sys.path:  # The task's packages go first.
            sys.path.append(sys.path.pop(sys.path.index(kit)))

    def log_connection_info(self) -> None:
        """ipykernel would print advice for a terminal, where we keep why a kernel died."""
        self.parent_handle = 1
        super().log_connection_info()
