"""The three verdicts, and the one rule that ranks them."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, FiniteFloat, model_validator

from judge.text import shorten

Direction = Literal["minimize", "maximize"]
Fault = Literal["provider", "machine", "lab", "judge"]
"""Whose failure it was, if not the agent's. The lab is EnvLab's own code, and the protocol."""

MAX_FEEDBACK = 16_000
ERROR_FEEDBACK = "The judge failed. This is no verdict on the submission."


class Verdict(BaseModel):
    """`valid` with a score, `invalid` with a reason, or `error`: our fault or the evaluator's."""

    model_config = ConfigDict(frozen=True)

    status: Literal["valid", "invalid", "error"]
    score: FiniteFloat | None = None
    private_score: FiniteFloat | None = None
    rank: tuple[FiniteFloat, ...] | None = None
    """Compared from the left, and higher wins, whatever the task's direction."""
    feedback: str = ""
    metrics: dict[str, FiniteFloat] = {}
    graded_by: str | None = None
    """The model that had a say in it."""
    judge_cost_usd: float | None = None
    detail: str = ""
    """For the operator alone: the evaluator's traceback and what it printed."""
    fault: Fault | None = None
    """For an `error` that the same submission need not meet again."""
    grading_seed: int | None = None
    """Where the task's commands get one."""

    @model_validator(mode="after")
    def _only_valid_has_a_score(self) -> Self:
        valid = self.status == "valid"
        if (self.score is not None) != valid or (self.rank is not None) != valid:
            raise ValueError("a verdict has a score and a rank exactly when it is valid")
        return self

    @classmethod
    def valid(
        cls,
        score: float,
        direction: Direction,
        feedback: str,
        metrics: dict[str, float],
        private_score: float | None = None,
        rank: Sequence[float] | None = None,
    ) -> Self:
        return cls(
            status="valid",
            score=score,
            private_score=private_score,
            rank=tuple(rank) if rank else rank_of(score, direction),
            feedback=_tidy(feedback),
            metrics=metrics,
        )

    @classmethod
    def invalid(cls, reason: str) -> Self:
        return cls(status="invalid", feedback=_tidy(reason))

    @classmethod
    def error(cls, detail: str, fault: Fault | None = None) -> Self:
        return cls(status="error", feedback=ERROR_FEEDBACK, detail=_tidy(detail), fault=fault)

    def beats(self, other: "Verdict | None") -> bool:
        """Whether this is valid and strictly better. On a tie, the earlier verdict stays best."""
        if self.rank is None:
            return False
        return other is None or other.rank is None or self.rank > other.rank

    def passes(self, mark: float, direction: Direction) -> bool:
        """A pass mark is a score, so the rank has no say, as in the view `plays`."""
        return self.score is not None and rank_of(self.score, direction) >= rank_of(mark, direction)

    def agrees_with(self, other: "Verdict") -> bool:
        fields = {"status", "score", "private_score"}
        return self.model_dump(include=fields) == other.model_dump(include=fields)


def _tidy(text: str) -> str:
    """Feedback may quote a submission, lone surrogates and all."""
    return shorten(text, MAX_FEEDBACK).encode(errors="replace").decode()


def rank_of(score: float, direction: Direction) -> tuple[float, ...]:
    return (score if direction == "maximize" else -score,)


def full_score(
    baseline: float | None, best_known: float | None, direction: Direction, is_a_repository: bool
) -> float | None:
    """What counts as 100. A repository has no record, so its points are percent of its baseline."""
    if best_known is not None or not is_a_repository or not baseline:
        return best_known
    return baseline + abs(baseline) if direction == "maximize" else baseline - abs(baseline)
