"""The `Controls` of a writable container."""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from envkernel.host.aio import cancel
from envkernel.sandbox.base import SandboxError
from envkernel.sandbox.docker import artifacts as packing
from envkernel.sandbox.docker import layers
from envkernel.sandbox.docker.archives import archive_of
from envkernel.sandbox.docker.container import Container
from envkernel.sandbox.docker.engine import engine, explained
from envkernel.sandbox.docker.execs import execute
from envkernel.sandbox.docker.writable import CHORES, System
from envkernel.sandbox.streams import Result
from judge.tasks.container import MAIN, Artifact

_HANDED_OVER = "envlab-handed-over"
_IDLE = ["sh", "-c", f"echo {_HANDED_OVER}; while :; do sleep 86400; done"]
"""What an ENTRYPOINT is given in place of the image's command."""
_TO_WIND_UP_S = 0.2


class ContainerControls:
    def __init__(
        self,
        container: Container,
        system: System,
        end_commands: Callable[[], Awaitable[int]],
        close_channels: Callable[[], None],
    ) -> None:
        self.is_fresh = container.is_fresh
        self.brief = None if system.has_brief else f"{system.workspace}/task.md"
        self.overlaid = system.overlaid
        self._container = container
        self._system = system
        self._end_commands = end_commands
        self._close_channels = close_channels
        self._entrypoint: asyncio.Task[Result] | None = None

    async def start_entrypoint(self, patience_s: float) -> None:
        if not self._system.entrypoint:
            return
        loop = asyncio.get_running_loop()
        handed_over = asyncio.Event()

        def look(output: bytes) -> None:
            if _HANDED_OVER.encode() in output:
                loop.call_soon_threadsafe(handed_over.set)

        argv = [*self._system.entrypoint, *_IDLE]
        user = self._system.image_user
        home = {"HOME": self._system.image_home}
        running = asyncio.create_task(execute(self._container.id, user, argv, home, look))
        self._entrypoint = running
        waiting = asyncio.create_task(handed_over.wait())
        try:
            either = asyncio.FIRST_COMPLETED
            await asyncio.wait([running, waiting], timeout=patience_s, return_when=either)
        finally:
            await cancel(waiting)
        if running.done() and (ran := running.result()).returncode:
            said = (ran.stderr or ran.stdout)[-500:]
            raise SandboxError(
                f"The ENTRYPOINT exited with status {ran.returncode}. {said}".strip()
            )
        settled = await self.run_as("0:0", [*CHORES, "settle"])
        self._container.local_names += _names_in(settled.stdout)

    async def run_as(
        self,
        user: str | None,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        service: str = MAIN,
    ) -> Result:
        if service != MAIN:
            return await execute(self._container.id_of(service), user or "", argv, env or {})
        env = {"HOME": self._system.image_home, **self._container.variables_for(env or {})}
        return await execute(self._container.id, user or self._system.image_user, argv, env)

    async def end_commands(self) -> int:
        if not await self._end_commands():
            return 0
        await asyncio.sleep(_TO_WIND_UP_S)  # Helpers end by themselves once their parent has.
        return await self._end_commands()

    def close_channels(self) -> None:
        self._close_channels()

    def stop_keeping(self) -> None:
        self._container.stop_keeping()

    async def replace(self, folders: Mapping[str, Path | None]) -> None:
        def put() -> None:
            files = {at.lstrip("/"): source for at, source in folders.items() if source}
            empty = [layers.open_folder(at) for at, source in folders.items() if not source]
            with explained("copy into a container"), archive_of(files, more=empty) as archive:
                for folder in folders.keys() & self.overlaid:
                    _restore(self._container, folder)
                engine().api.put_archive(self._container.id, "/", archive)

        await self._remove(*folders)
        await asyncio.to_thread(put)

    async def hide_brief(self) -> None:
        if self.brief:
            await self._remove(self.brief)

    async def _remove(self, *paths: str) -> None:
        await self.run_as("0:0", [*CHORES, "discard", *paths])

    async def pack(self, artifacts: Sequence[Artifact], layer: Path, limit: int) -> None:
        sources = [(self._container.id_of(each.service), each) for each in artifacts]
        with explained("read a container's artifacts"):
            await asyncio.to_thread(packing.pack, sources, self._system.workdir, layer, limit)

    async def close(self) -> None:
        """Call this once the container is dead."""
        if self._entrypoint:
            await cancel(self._entrypoint)


def _restore(container: Container, folder: str) -> None:
    """As the image has it. The engine reads an image only through a container."""
    api = engine().api
    source = engine().create(container.image, ["true"], {})
    try:
        chunks, _ = api.get_archive(source, folder)
        api.put_archive(container.id, posixpath.dirname(folder), chunks)
    finally:
        engine().remove(source)


def _names_in(hosts: str) -> list[str]:
    """Whether localhost is reached directly is for --allow-host to say."""
    lines = (line.partition("#")[0].split() for line in hosts.splitlines())
    return [name for words in lines for name in words[1:] if name != "localhost"]
