"""What an evaluator may ask of the host during one verdict."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envkernel.grading.candidate import Candidate
from envkernel.sandbox.task_sandboxes import Site, copy_files
from judge.errors import LabError

if TYPE_CHECKING:
    from envkernel.grading.judge_model import Examiner


class Errands:
    """Those that have limits of their own, and so do not count against the judge's time."""

    KINDS = ("model", "check")

    def __init__(self, site: Site, is_a_verdict: bool = True) -> None:
        self._site = site
        self._is_a_verdict = is_a_verdict
        self._examiner: Examiner | None = None

    @property
    def marks(self) -> dict[str, Any]:
        """For the verdict, if a model was asked."""
        if self._examiner is None:
            return {}
        model = self._site.task.manifest.judge.model
        return {"graded_by": model, "judge_cost_usd": self._examiner.cost_usd}

    async def do(self, request: dict[str, Any], candidate: Candidate) -> dict[str, Any]:
        if request["type"] == "check":
            return {"findings": await self._check(request, candidate)}
        if not self._is_a_verdict:  # Only a verdict records what it cost.
            raise LabError("Only `evaluate` may ask a model, and `figure` may not.")
        if not self._site.task.manifest.judge.model:
            raise LabError("The evaluator asks a model, so name one under [judge].")
        if self._examiner is None:
            from envkernel.grading.judge_model import Examiner

            self._examiner = Examiner(self._site)
        return {"text": await self._examiner.ask(str(request["system"]), str(request["text"]))}

    async def close(self) -> None:
        if self._examiner:
            await self._examiner.close()

    async def _check(self, request: dict[str, Any], candidate: Candidate) -> list[Any]:
        from envkernel.authoring.drafts import check_draft

        with tempfile.TemporaryDirectory() as folder:
            files = {name: file.source for name, file in candidate.files.items()}
            copy_files(files, Path(folder))
            return await check_draft(Path(folder, "task"), self._site, bool(request["world"]))
