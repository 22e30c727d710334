"""A world at work in a judge sandbox of its own. judge/worlds/service.py has its requests."""

from typing import Any, Self

from envkernel.grading.harness import Harness
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from judge.errors import BadInput, LabError
from judge.json_types import JsonObject


class Crashed(LabError):
    """The message is for the operator alone."""

    @property
    def headline(self) -> str:
        return str(self).partition("\n")[0]


class LiveWorld:
    """It starts when first asked, and again after a crash. Ask it one thing at a time."""

    def __init__(self, sandboxes: TaskSandboxes) -> None:
        self._sandboxes = sandboxes
        self._harness: Harness | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def ask(self, op: str, **fields: Any) -> JsonObject:
        """Raises BadInput for what the world refuses, and Crashed."""
        self._harness = harness = self._harness or await Harness.start(self._sandboxes)
        answer = await harness.exchange({"op": op, **fields})
        if answer["type"] == "invalid":
            raise BadInput(answer["feedback"])
        if answer["type"] == "error":
            await self.close()
            detail = answer["detail"]
            if harness.printed.text:
                detail += f"\nIt printed:\n{harness.printed.text}"
            raise Crashed(detail)
        return answer

    async def close(self) -> None:
        harness = self._harness
        self._harness = None
        if harness:
            await harness.close()
