"""A Jupyter client, such as bare papermill, in the place of an agent."""

import asyncio

from envkernel.session.agent import Capabilities
from envkernel.session.view import SessionView
from judge.errors import LabError


class JupyterClient:
    """The client drives the kernel by itself. The session lasts until it lets go."""

    capabilities = Capabilities(restarts_its_kernel=True)

    def __init__(self) -> None:
        self.released = asyncio.Event()
        self._failure = ""

    async def release(self, failure: str = "") -> None:
        self._failure = failure
        self.released.set()

    async def work(self, session: SessionView) -> None:
        await self.released.wait()
        if self._failure:
            raise LabError(self._failure)
