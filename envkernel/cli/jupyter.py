"""`envlab lab`."""

import os
import sys

import typer

from envkernel.cli.printing import SandboxName

PASS_THE_REST = {"allow_extra_args": True, "ignore_unknown_options": True}

_OFFLINE = "--LabApp.extension_manager=readonly"
"""The default one searches a package index whenever it is opened."""


def lab(context: typer.Context, sandbox: SandboxName = "auto") -> None:
    """Open JupyterLab here. Further arguments, such as --port 8899, go to it."""
    if sandbox != "auto":
        from envkernel.api.functions import require_sandbox

        require_sandbox(sandbox)
        os.environ["ENVLAB_SANDBOX"] = sandbox
    given = {word.partition("=")[0] for word in context.args}
    defaults = [_OFFLINE, "--allow-root"] if os.geteuid() == 0 else [_OFFLINE]
    options = [option for option in defaults if option.partition("=")[0] not in given]
    # -P: the current folder may be a workspace, and the host imports nothing from one.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "jupyterlab", *context.args, *options])
