"""A session's submissions: freeze, record, grade, record, and only then answer."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from envkernel.grading.judge import Judge
from envkernel.supervisor.journal import Journal
from judge import Invalid
from judge.errors import LabError
from judge.ledger.events import Author, Graded, Source, Submitted
from judge.ledger.freeze import CodeKeeper, freeze
from judge.ledger.state import SUBMITTED_ON_PURPOSE, GradedSubmission
from judge.ledger.store import Store
from judge.units import format_size
from judge.verdict import Verdict


class Desk:
    def __init__(
        self,
        journal: Journal,
        judge: Judge,
        session: str,
        author: Author,
        catch_up: Callable[[], None],
    ) -> None:
        """`catch_up` records the session's actions so far, which puts events in their order."""
        self._journal = journal
        self._judge = judge
        self._session = session
        self._author = author
        self._catch_up = catch_up
        self._workspace: Path = journal.folder.workspace(session)
        self._store = Store(journal.folder.store)
        self._code = CodeKeeper(self._workspace, self._store)
        self._turn = asyncio.Lock()
        self.open = True

    async def submit(self) -> dict[str, Any]:
        async with self._turn:
            if not self.open or not self._journal.clock.left_s:
                raise LabError("The session is over.")
            disk = self._judge.task.manifest.environment.disk
            if self._store.written > disk:
                raise LabError(
                    f"This session's submissions fill its {format_size(disk)} of storage. "
                    "The workspace will still be graded at the end."
                )
            return self._as_seen(await self._grade(self._author))

    async def scores(self) -> list[dict[str, Any]]:
        return [
            self._as_seen(submission)
            for submission in self._journal.state.submissions
            if submission.session == self._session and submission.source in SUBMITTED_ON_PURPOSE
        ]

    async def grade_final(self) -> None:
        """Call this once the sandbox is dead. A submission already sent gets its verdict first."""
        async with self._turn:
            await self._grade("final")

    async def _grade(self, source: Source) -> GradedSubmission:
        state = self._journal.state
        frozen, code = await asyncio.to_thread(self._freeze)
        self._catch_up()
        number = state.sessions[self._session].submitted + 1
        sent = self._journal.record(
            Submitted(
                session=self._session,
                source=source,
                number=number if source in SUBMITTED_ON_PURPOSE else None,
                digest=frozen if isinstance(frozen, str) else None,
                code=code,
            )
        )
        began = time.monotonic()
        verdict = await self._judge.grade(frozen) if isinstance(frozen, str) else frozen
        seconds = round(time.monotonic() - began, 4)
        await self._journal.commit(Graded(submission=sent.seq, verdict=verdict, seconds=seconds))
        return next(graded for graded in reversed(state.submissions) if graded.seq == sent.seq)

    def _freeze(self) -> tuple[str | Verdict, str | None]:
        """The submission's digest, or the verdict on one that cannot be frozen; and the code's."""
        try:
            return freeze(
                self._workspace, self._judge.task.manifest, self._store
            ), self._code.keep()
        except Invalid as error:
            return Verdict.invalid(str(error)), None
        except OSError as error:
            return Verdict.error(f"The submission could not be stored: {error}"), None

    def _as_seen(self, submission: GradedSubmission) -> dict[str, Any]:
        """Everything that a session learns of a verdict passes through here."""
        shown = submission.verdict.model_dump(include={"status", "score", "feedback", "metrics"})
        best = submission is self._journal.state.sessions[self._session].best
        return shown | {
            "number": submission.number,
            "elapsed_s": submission.elapsed_s,
            "best": best,
        }
