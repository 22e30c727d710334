"""A kernel without a task: a sandbox with an empty workspace, and no run, judge or ledger."""

from pathlib import Path

from envkernel.agents.client import JupyterClient
from envkernel.host.request import Request
from envkernel.host.rpc import Announce, Server
from envkernel.sandbox.backends import choose_backend
from envkernel.sandbox.base import SandboxSpec
from envkernel.sandbox.task_sandboxes import limits_of
from envkernel.session.kernel import KernelHost
from envkernel.session.sandbox import SessionSandbox
from judge.ledger.home import Home
from judge.tasks.manifest import Environment
from judge.tasks.recipe import Recipe


async def serve_plain_kernel(request: Request, scratch: Path, announce: Announce) -> None:
    _, backend = choose_backend(request.options["sandbox"])
    defaults = Environment()
    workspace = scratch / "workspace"
    workspace.mkdir()
    hide = [Home.find(request.options["home"]).path]
    spec = SandboxSpec(backend.prepare(Recipe()), limits_of(defaults), workspace, hide=hide)
    sandbox = SessionSandbox(lambda: backend.start(spec))
    env = {"ENVLAB_CLOSED": request.closed} if request.closed else None
    kernel = KernelHost(sandbox, scratch, defaults.output, env=env, ends_children=True)
    client = JupyterClient()
    async with Server({**kernel.operations, "release": client.release}).listening(scratch / "ctl"):
        announce(scratch / "ctl", None, scratch / "log")
        await client.released.wait()
        await sandbox.close("The kernel has been shut down.")
