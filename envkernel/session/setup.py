"""All that a session's sandboxes are given: files, packages, variables and ways out."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envkernel.host.aio import cancel
from envkernel.host.rpc import Operations
from envkernel.recording.transcript import Transcript
from envkernel.sandbox.base import INSTALLED, Gpu, Handler, Program, Sandbox
from envkernel.sandbox.workspace import create_workspace
from envkernel.session.inputs import StageInputs
from envkernel.session.services import Services
from envkernel.session.tools.install import Installs
from envkernel.session.tools.web import WebTools
from judge import Invalid
from judge.ledger.events import Furnished
from judge.ledger.freeze import freeze
from judge.ledger.store import Store
from judge.probe import COMMAND_HELP
from judge.probes.script import script_of
from judge.text import shorten
from judge.units import KB

if TYPE_CHECKING:
    from envkernel.models.gateway import Gateway
    from envkernel.models.server import GatewayServer


class SessionSetup:
    def __init__(
        self,
        services: Services,
        transcript: Transcript,
        env: Mapping[str, str],
        inputs: StageInputs | None,
    ) -> None:
        name, sandboxes = transcript.session, services.sandboxes
        self.programs: tuple[Program, ...] = ()
        self.installs = Installs(transcript, sandboxes, inputs.packages if inputs else {})
        self._services = services
        self._transcript = transcript
        self._workspace = services.ledger.folder.workspace(name)
        self._home = services.ledger.folder.agent_home(name)
        is_writable = sandboxes.task.manifest.environment.writable
        self._layer = services.ledger.folder.layer(name) if is_writable else None
        self._history = services.scratch / "history" / name
        self._network = network = WebTools(transcript, sandboxes)
        self._ways_out = [
            way for way in (_gateway_server(services.gateway, name), network.proxy) if way
        ]
        self._env = {**env, **(inputs.variables if inputs else {})}
        for way in self._ways_out:
            self._env |= way.variables
        self._shown: dict[str, Path] = {INSTALLED: self.installs.folder}
        self._shown |= network.proxy.mounts if network.proxy else {}
        self._under_way: set[asyncio.Task[Any]] = set()
        self._ready = asyncio.create_task(self._lay_out(inputs))

    @property
    def tools(self) -> Operations:
        tools: Operations = {"install": self.installs.install, **self._network.tools}
        slow = {name: self._ending_with_session(tool) for name, tool in tools.items()}
        return slow | {"more": self._more_commands}

    async def start(self, channels: Mapping[str, Handler], gpus: Sequence[Gpu] = ()) -> Sandbox:
        await asyncio.shield(self._ready)
        sandbox = await self._services.sandboxes.session(
            self._workspace, self._home, self._env, self.programs, self._shown, gpus, self._layer
        )
        try:
            for name, handler in channels.items():
                await sandbox.listen(name, handler, 128 * KB)
            for way in self._ways_out:
                await way.open_in(sandbox)
        except BaseException:
            await sandbox.kill()
            raise
        return sandbox

    async def close(self) -> None:
        """Call this once the sandboxes are dead."""
        await cancel(*self._under_way)
        for way in self._ways_out:
            await way.close()
        await asyncio.wait([self._ready])
        await self.installs.close()
        await asyncio.to_thread(shutil.rmtree, self._history, ignore_errors=True)

    async def _more_commands(self) -> dict[str, dict[str, str]]:
        scripts = self._injected("command").items()
        return {name: {"help": COMMAND_HELP, "script": script} for name, script in scripts}

    def _injected(self, kind: str) -> dict[str, str]:
        probe = self._services.ledger.state.started.probe
        is_of_kind = probe and probe.inject == kind
        return (
            {probe.path: script_of(self._services.sandboxes.task)} if probe and is_of_kind else {}
        )

    def _ending_with_session(self, tool: Callable[..., Awaitable[Any]]) -> Callable[..., Any]:
        @wraps(tool)
        async def tracked(**fields: object) -> Any:
            self._under_way.add(task := asyncio.ensure_future(tool(**fields)))
            task.add_done_callback(self._under_way.discard)
            return await task

        return tracked

    def _note_starting_files(self) -> Furnished:
        """So that an approach is not ranked for what it was given. Blocks."""
        store, digest = Store(self._services.ledger.folder.store), None
        with suppress(Invalid, OSError):
            digest = freeze(self._workspace, self._services.sandboxes.task.manifest, store)
        return Furnished(session=self._transcript.session, digest=digest)

    async def _lay_out(self, inputs: StageInputs | None) -> None:
        inherited, is_new = inputs and inputs.files, not self._workspace.exists()
        left_out = await asyncio.to_thread(
            create_workspace,
            self._workspace,
            self._services.sandboxes.task,
            inherited or self._services.starting_files,
            inputs.prompt if inputs else "",
            bool(inherited),
            self._injected("file"),
        )
        self._home.mkdir(exist_ok=True)
        if inputs and is_new:
            self._services.ledger.record(await asyncio.to_thread(self._note_starting_files))
        if inputs:
            self._shown |= await asyncio.to_thread(inputs.earlier.export, self._history)
        if left_out:
            names = shorten(", ".join(left_out), 500)
            self._transcript.notice(f"Too large or unreadable to be copied in: {names}")
        await self.installs.open()


def _gateway_server(gateway: "Gateway | None", session: str) -> "GatewayServer | None":
    if gateway is None:
        return None
    from envkernel.models.server import (
        GatewayServer,  # Only a run with a model pays for loading aiohttp.
    )

    return GatewayServer(gateway, session)
