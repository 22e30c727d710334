"""A run's state, which is a fold over its events and nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from judge.ledger import events
from judge.ledger.events import Ending, Event, RunEnded, RunStarted, Source, Status
from judge.verdict import Verdict

SUBMITTED_ON_PURPOSE = ("agent", "human")


@dataclass(frozen=True)
class GradedSubmission:
    seq: int
    session: str
    source: Source
    number: int | None
    elapsed_s: float
    """When it was sent, however long the judge then took."""
    digest: str | None
    code: str | None
    verdict: Verdict
    judge_s: float

    def as_dict(self) -> dict[str, Any]:
        names = ("seq", "session", "source", "number", "elapsed_s", "digest", "judge_s")
        return {name: getattr(self, name) for name in names} | self.verdict.model_dump(mode="json")


@dataclass
class SessionState:
    status: Ending | None = None
    reason: str = ""
    submitted: int = 0
    best: GradedSubmission | None = None
    final: GradedSubmission | None = None


@dataclass
class RunState:
    started: RunStarted
    live: bool = False
    """Whether a supervisor holds the ledger."""
    ended: RunEnded | None = None
    elapsed_s: float = 0.0
    damaged_lines: int = 0
    injected: dict[str, Any] = field(default_factory=dict)
    sessions: dict[str, SessionState] = field(default_factory=dict)
    submissions: list[GradedSubmission] = field(default_factory=list)
    ungraded: dict[int, events.Submitted] = field(default_factory=dict)

    def apply(self, event: Event) -> None:
        self.elapsed_s = event.elapsed_s
        match event:
            case events.ParametersSet():
                self.injected |= event.params
            case events.SessionStarted():
                self.sessions[event.session] = SessionState()
            case events.Submitted():
                self.sessions[event.session].submitted += event.source in SUBMITTED_ON_PURPOSE
                self.ungraded[event.seq] = event
            case events.Graded():
                self._grade(self.ungraded.pop(event.submission), event)
            case events.SessionEnded():
                session = self.sessions[event.session]
                session.status, session.reason = event.status, event.reason
            case RunEnded():
                self.ended = event

    def _grade(self, sent: events.Submitted, graded: events.Graded) -> None:
        submission = GradedSubmission(
            sent.seq,
            sent.session,
            sent.source,
            sent.number,
            sent.elapsed_s,
            sent.digest,
            sent.code,
            graded.verdict,
            graded.seconds,
        )
        self.submissions.append(submission)
        session = self.sessions[sent.session]
        if sent.source in SUBMITTED_ON_PURPOSE:
            session.best = best_of([session.best, submission])
        elif sent.source == "final":
            session.final = submission

    @property
    def status(self) -> Status:
        if self.ended:
            return self.ended.status
        return "running" if self.live else "interrupted"

    @property
    def reason(self) -> str:
        if self.ended:
            return self.ended.reason
        return "" if self.live else "The run was killed, or its machine went down."

    @property
    def params(self) -> dict[str, Any]:
        """The notebook parameters, also those that a Jupyter client injected."""
        return self.started.params | self.injected

    @property
    def seed(self) -> int | None:
        injected = self.injected.get("seed")
        return injected if type(injected) is int and 0 <= injected < 2**63 else self.started.seed

    @property
    def best(self) -> GradedSubmission | None:
        """The best valid submission that an agent or a person sent."""
        return best_of(session.best for session in self.sessions.values())

    @property
    def final(self) -> GradedSubmission | None:
        """The best valid workspace at the end."""
        return best_of(session.final for session in self.sessions.values())


def records(submissions: Iterable[GradedSubmission]) -> list[GradedSubmission]:
    """The submissions that beat all before them. The last is the best."""
    found: list[GradedSubmission] = []
    for submission in submissions:
        if submission.verdict.beats(found[-1].verdict if found else None):
            found.append(submission)
    return found


def best_of(submissions: Iterable[GradedSubmission | None]) -> GradedSubmission | None:
    found = records(sorted(filter(None, submissions), key=lambda submission: submission.seq))
    return found[-1] if found else None


def score_of(submission: GradedSubmission | None) -> float | None:
    return submission.verdict.score if submission else None
