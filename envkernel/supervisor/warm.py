"""The parent of a study's supervisors, and of their protocols' kernels and papermills."""

import gc
import importlib
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

from envkernel.host import forks
from envkernel.host.keys import without_keys
from envkernel.host.scratch import scratch_folder
from judge.errors import LabError

T = TypeVar("T")

_ALWAYS = """
    envkernel.supervisor.lifecycle envkernel.supervisor.plain envkernel.sandbox.bwrap.sandbox
    envkernel.agents.reference envkernel.host.papermill_main envkernel.protocols
    ipykernel.kernelapp ipykernel.debugger tornado.platform.asyncio tornado.queues sqlite3
    IPython.core.completerlib IPython.core.debugger IPython.core.logger IPython.core.oinspect
    IPython.extensions.storemagic
"""
FOR_DOCKER = "envkernel.sandbox.docker.sandbox envkernel.web.proxy judge.formats.readers"
FOR_A_MODEL = "envkernel.models.server envkernel.models.preflight envkernel.agents.builtin.agent"


@contextmanager
def warm_parent(env: Mapping[str, str], *more_modules: str) -> Iterator[dict[str, str]]:
    """Yields the variables with which `launch` uses it. Its forks outlive it."""
    if sys.platform != "linux":  # Elsewhere, the system's libraries do not survive a fork.
        yield {}
        return
    with scratch_folder() as scratch:
        path = str(scratch / "forks")
        with socket.create_server(path, family=socket.AF_UNIX) as listener:
            parent = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *more_modules],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                env=without_keys(env),
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        with parent:
            try:
                yield {forks.VARIABLE: path}
            finally:
                parent.kill()


def _load(modules: str) -> None:
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # As the kernel itself does.
    for name in modules.split():
        with suppress(ImportError):  # Another version of a library may not have it.
            importlib.import_module(name)


def _fill_caches() -> None:
    """Of what is the same for every run."""
    import nbformat
    from pydantic import BaseModel

    from envkernel.host.plugins import registered

    registered("envlab.agents")
    with suppress(LabError):  # A run that needs it will say what is wrong.
        _rehearse_bubblewrap()
    if volumes := sys.modules.get("envkernel.sandbox.docker.volumes"):
        volumes.own_code()
    nbformat.validate(nbformat.v4.new_notebook())
    for model in _descendants_of(BaseModel):
        if model.__module__.startswith(("judge.", "envkernel.")):
            model.model_rebuild(raise_errors=False)


def _rehearse_bubblewrap() -> None:
    from envkernel.sandbox.base import Limits, SandboxSpec
    from envkernel.sandbox.bwrap import layout
    from envkernel.sandbox.bwrap.sandbox import Bubblewrap
    from judge.tasks.recipe import Recipe

    Bubblewrap.check()
    Bubblewrap.version()
    layout.arguments(SandboxSpec(Bubblewrap.prepare(Recipe("judge")), Limits(0, 0, 0)))


def _descendants_of(kind: type[T]) -> Iterator[type[T]]:
    for each in kind.__subclasses__():
        yield each
        yield from _descendants_of(each)


if __name__ == "__main__":
    gc.disable()
    _load(" ".join([_ALWAYS, *sys.argv[2:]]))
    _fill_caches()
    gc.freeze()  # A collection in a fork would copy every page.
    gc.enable()
    forks.serve(socket.socket(fileno=int(sys.argv[1])))
