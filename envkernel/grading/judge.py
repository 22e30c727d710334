"""Grade stored submissions, each in a fresh sandbox."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

from envkernel.grading.harness import Files, Harness
from envkernel.sandbox.base import File, SandboxError
from envkernel.sandbox.site import Site
from judge.errors import LabError
from judge.ledger.store import Store
from judge.units import MB
from judge.verdict import Verdict

_FIGURE = "/tmp/figure.svg"
_LARGEST_FIGURE = 8 * MB
_RENEW_AFTER_S = 0.02


class Judge:
    """Use it as a context manager. It keeps one sandbox ready, so a verdict waits for no start."""

    def __init__(self, site: Site, store: Store) -> None:
        self.task = site.task
        self.store = store
        self._site = site
        self._turn = asyncio.Lock()
        self._needed = asyncio.Event()

    async def __aenter__(self) -> Self:
        """Raises SandboxError if no sandbox can start on this machine."""
        self._next = asyncio.create_task(Harness.start(self._site))
        await self._next
        return self

    async def __aexit__(self, *_: object) -> None:
        self._needed.set()
        with suppress(SandboxError):
            await (await self._next).close()

    async def grade(self, digest: str) -> Verdict:
        """Never raises for a fault of the evaluator or the sandbox: that is an `error` verdict."""
        try:
            async with self._harness() as harness:
                result = await harness.ask({"type": "grade"}, await self._files(digest))
                return self._verdict(result, harness.printed.text)
        except (LabError, OSError, ValueError, KeyError, TypeError) as error:
            return Verdict.error(f"The submission could not be graded: {error}")

    async def draw(self, digest: str) -> str | None:
        """The task's own figure of a submission, as SVG; None if it has none. Raises LabError."""
        async with self._harness() as harness:
            result = await harness.ask(
                {"type": "figure", "out": _FIGURE}, await self._files(digest)
            )
            if result["type"] != "figure":
                raise LabError(result.get("detail") or result["feedback"])
            if not result["drawn"]:
                return None
            return (await harness.sandbox.copy_out(_FIGURE, _LARGEST_FIGURE)).decode()

    @asynccontextmanager
    async def _harness(self) -> AsyncIterator[Harness]:
        async with self._turn:
            self._needed.set()
            harness = None
            try:
                harness = await asyncio.shield(self._next)
                if not harness.sandbox.alive and not harness.sandbox.failure:
                    await harness.close()  # Something else killed it while it waited.
                    harness = await Harness.start(self._site)
                yield harness
            finally:
                self._needed.clear()
                self._next = asyncio.create_task(self._renew(harness))

    async def _renew(self, used: Harness | None) -> Harness:
        # Let the verdict reach the agent first: a start keeps this thread busy for milliseconds.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._needed.wait(), _RENEW_AFTER_S)
        if used:
            await used.close()
        return await Harness.start(self._site)

    async def _files(self, digest: str) -> Files:
        def list_files() -> Files:
            tree = self.store.tree(digest).items()
            return {name: File(self.store.verified(b.digest), b.executable) for name, b in tree}

        return await asyncio.to_thread(list_files)

    def _verdict(self, result: dict[str, Any], printed: str) -> Verdict:
        match result["type"]:
            case "valid":
                direction = self.task.manifest.direction
                return Verdict.valid(
                    result["score"], direction, result["feedback"], result["metrics"]
                )
            case "invalid":
                return Verdict.invalid(result["feedback"])
        return Verdict.error(result["detail"] + (f"\nIt printed:\n{printed}" if printed else ""))
