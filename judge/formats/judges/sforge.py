"""SForge's `eval_cmd` in the judge's image, and its three ways to read what that prints."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from judge.evaluator import Invalid, Score, Submission
from judge.formats.judges import finite
from judge.formats.judges.rescale import rescale

_TEST = re.compile(r"^(\S+::.+?)\s+(PASSED|FAILED|ERROR|XFAIL|XPASS)\b", re.MULTILINE)
_UNCOLLECTED = re.compile(r"^ERROR\s+(\S+\.py)(?:\s|$)", re.MULTILINE)
_SUMMARY = re.compile(r"^=+ (\d+ \w+.*) in [\d.]+", re.MULTILINE)
_COLLECTED = re.compile(r"collected (\d+) items?$", re.MULTILINE)
_CASE = re.compile(r"^CASE\s+(\S+)\s+(OK|TLE|RE|WA|CE)\s+score=", re.MULTILINE)
_TOTAL = re.compile(r"TOTAL_SCORE\s+(-?(?:inf|nan|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?))")
_MARKED = re.compile(r">>>>> Start Structured Result(.*?)>>>>> End Structured Result", re.DOTALL)
_RESULT_KEYS = {"valid", "score", "pass_rate", "summary", "details", "metrics"}
_MOST_NAMED = 10


@dataclass
class Report:
    pass_rate: float
    score: float | None
    summary: str
    valid: bool = True
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass
class Evaluator:
    eval_cmd: str
    parser: str
    eval_timeout: float
    score_direction: str
    selection: str
    scale: dict[str, Any] | None

    def __call__(self, submission: Submission) -> Score:
        script = f"exec 2>&1\n{self.eval_cmd}"
        printed = submission.run(["bash", "-c", script], timeout=self.eval_timeout).stdout
        print(printed[-3000:])
        return self.judge(printed)

    def judge(self, printed: str) -> Score:
        if (report := PARSERS[self.parser](printed)) is None:
            raise RuntimeError(f"eval_cmd printed nothing that {self.parser} can read.")
        if not report.valid:
            raise Invalid(report.summary or "the judge's script refused it")
        is_a_rate = self.selection == "pass_rate_first" and self.score_direction == "maximize"
        if report.score is None and (self.scale or not is_a_rate):
            raise Invalid(f"{report.summary}\nThere is no score.".strip())
        raw = report.pass_rate if report.score is None else report.score
        rank = [-raw if self.score_direction == "minimize" else raw]
        if self.selection == "pass_rate_first":
            rank = [report.pass_rate, rank[0] if report.pass_rate >= 1 else 0]
        metrics = report.metrics | {"pass_rate": report.pass_rate}
        if self.scale:
            return Score(
                rescale(self.scale, raw), report.summary, metrics | {"raw_score": raw}, rank=rank
            )
        return Score(raw, report.summary, metrics, rank=rank)


def _pytest_v(printed: str) -> Report | None:
    results = [
        *_TEST.findall(printed),
        *((name, "ERROR") for name in _UNCOLLECTED.findall(printed)),
    ]
    failed = [name for name, status in results if status in ("FAILED", "ERROR")]
    passed = len(results) - len(failed)
    total = len(results)
    collected = _COLLECTED.search(printed)
    if collected and not _SUMMARY.search(printed):
        total = max(total, int(collected[1]))  # It crashed, and the rest have failed.
    for summary in _SUMMARY.findall(printed)[-1:]:  # A test that crashed may have no line.
        total = max(total, sum(map(int, re.findall(r"(\d+) (?:x?passed|x?failed|error)", summary))))
        passed = max(passed, sum(map(int, re.findall(r"(\d+) (?:x?passed|xfailed)", summary))))
    return _counted(passed, total, failed, printed) if total else None


def _score_sum(printed: str) -> Report | None:
    cases = _CASE.findall(printed)
    failed = [f"{name} ({status})" for name, status in cases if status != "OK"]
    report = _counted(len(cases) - len(failed), len(cases), failed, printed)
    report.valid = not cases or len(failed) < len(cases)  # A total of 0 may be the best there is.
    return report if cases or report.score is not None else None


def _structured_json(printed: str) -> Report | None:
    if (result := _find_result(printed)) is None:
        return None
    details = [each for each in result.get("details") or () if isinstance(each, dict)]
    passed = sum(each.get("status") == "PASSED" for each in details) or result.get("passed", 0)
    total = len(details) or result.get("total_tests", 0)
    rate = result.get("pass_rate")
    score = result.get("score")
    return Report(
        float(passed / max(1, total) if rate is None else rate),
        _total(printed) if score is None else float(score),
        str(result.get("summary") or ""),
        bool(result.get("valid", True)),
        finite(result.get("metrics")),
    )


def _find_result(printed: str) -> dict[str, Any] | None:
    marked = [found.start(1) for found in _MARKED.finditer(printed)]
    for start in (*marked, *(found.start() for found in re.finditer(r"(?m)^\s*\{", printed))):
        with suppress(ValueError, RecursionError):
            value, _ = json.JSONDecoder().raw_decode(printed[start:].lstrip())
            if isinstance(value, dict) and value.keys() & _RESULT_KEYS:
                return value
    return None


def _counted(passed: int, total: int, failed: list[str], printed: str) -> Report:
    summary = f"{passed} of {total} passed."
    if failed:
        summary += f" Failed: {', '.join(failed[:_MOST_NAMED])}"
    return Report(passed / max(1, total), _total(printed), summary)


def _total(printed: str) -> float | None:
    """The last, since the judge's script prints after the submitted code."""
    return next(map(float, _TOTAL.findall(printed)[-1:]), None)


PARSERS: dict[str, Callable[[str], Report | None]] = {
    "pytest_v": _pytest_v,
    "score_sum": _score_sum,
    "structured_json": _structured_json,
}
