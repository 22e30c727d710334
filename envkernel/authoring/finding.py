"""One line of `envlab task check` or `envlab doctor`."""

from typing import Literal, NamedTuple

from judge.text import format_score
from judge.verdict import Verdict


class Finding(NamedTuple):
    check: str
    result: Literal["pass", "warn", "fail"]
    detail: str

    @classmethod
    def of(cls, check: str, passed: bool, detail: str) -> "Finding":
        return cls(check, "pass" if passed else "fail", detail)


def describe(verdict: Verdict) -> str:
    if verdict.status == "valid":
        return f"valid, score {format_score(verdict.score)}"
    return f"{verdict.status}: {verdict.detail or verdict.feedback}"
