"""A benchmark's results: a row for each arm, and a score for each arm on each task."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple, Self

from duckdb import DuckDBPyConnection

from judge.confirmation import margin_of
from judge.pass_at_k import at_k

_ATTEMPTS = """
    SELECT
        s.condition, s.task, s.outcome, s.fault, s.status, s.best_any, best,
        CASE WHEN pass IS NOT NULL THEN
            coalesce(if(direction = 'maximize', best >= pass, best <= pass), false)
        END,
        coalesce(s.cost_usd, CASE WHEN model IS NULL THEN 0 END)
    FROM run_stats s JOIN runs USING (run_id)
    LEFT JOIN (SELECT run_id, arg_max(score, rank) AS best FROM submissions GROUP BY run_id)
        USING (run_id)
    JOIN (SELECT unnest(ids) AS run_id, generate_subscripts(ids, 1) AS place
          FROM (SELECT string_split($ids, '/') AS ids)) USING (run_id)
    ORDER BY place
"""
_UNFINISHED = ("running", "stopped", "interrupted")


class Attempt(NamedTuple):
    arm: str
    task: str
    outcome: str
    fault: str | None
    status: str
    points: float | None
    """On 0-100. None if the task has no anchors."""
    score: float | None
    passed: bool | None
    """None if the task has no pass mark."""
    cost_usd: float | None

    @property
    def counts(self) -> bool:
        """Whether it is a result of its agent's."""
        return self.fault is None and self.status not in _UNFINISHED


@dataclass(frozen=True)
class Scoreboard:
    attempts: Sequence[Attempt]
    not_started: int

    @classmethod
    def of(cls, db: DuckDBPyConnection, run_ids: Sequence[str]) -> Self:
        # As one text, because DuckDB takes a list from Python slowly. No id has a slash.
        rows = db.execute(_ATTEMPTS, {"ids": "/".join(run_ids)}).fetchall()
        return cls([Attempt(*row) for row in rows], len(run_ids) - len(rows))

    def arms(self) -> list[dict[str, Any]]:
        return [_arm(label, own) for label, own in _grouped(self.attempts, "arm").items()]

    def tasks(self) -> list[dict[str, Any]]:
        """`score` is the mean of the valid scores, in the task's own unit."""
        rows = []
        for task, of_the_task in _grouped(self.attempts, "task").items():
            for label, own in _grouped(of_the_task, "arm").items():
                counted = [each for each in own if each.counts]
                passes = [each.passed for each in counted if each.passed is not None]
                row = {
                    "task": task,
                    "label": label,
                    "score": _mean(each.score for each in counted),
                    "points": _mean(each.points for each in counted),
                    "passed": sum(passes) if passes else None,
                }
                rows.append(row | _counts(own))
        return rows

    def notes(self) -> list[str]:
        counted = [each for each in self.attempts if each.counts]
        notes = []
        if unscaled := {each.task for each in counted if each.points is None}:
            notes.append(
                f"Tasks with no score anchors, which are left out of the means: {len(unscaled)}."
            )
        if left_out := len(self.attempts) - len(counted):
            notes.append(f"Runs that are unfinished or had a fault, and do not count: {left_out}.")
        if self.not_started:
            notes.append(f"Runs that have not started: {self.not_started}.")
        if cut_short := sum(each.status == "out_of_money" for each in counted):
            notes.append(f"Runs that a cost limit or the cap ended, and which count: {cut_short}.")
        notes += self._notes_on_the_unjudged()
        tasks_by_arm = {
            frozenset(each.task for each in own) for own in _grouped(counted, "arm").values()
        }
        if len(tasks_by_arm) > 1:
            notes.append("The arms have results on different tasks, so their means do not compare.")
        return notes

    def _notes_on_the_unjudged(self) -> Iterator[str]:
        """An answer that breaks the evaluator must not raise a mean unseen."""
        for label, own in _grouped(self.attempts, "arm").items():
            if unjudged := sum(each.fault == "judge" for each in own):
                as_zeros = [a._replace(fault=None) if a.fault == "judge" else a for a in own]
                mean = _arm(label, as_zeros)["mean"]
                note = f"Runs of {label} that the evaluator failed on: {unjudged}."
                if mean is not None:
                    note += f" If their answers are to blame, its mean is {mean:.1f}."
                yield note


def _arm(label: str, attempts: list[Attempt]) -> dict[str, Any]:
    by_task = list(_grouped((each for each in attempts if each.counts), "task").values())
    points = [[each.points for each in own if each.points is not None] for own in by_task]
    passes = [[each.passed for each in own if each.passed is not None] for own in by_task]
    costs = [each.cost_usd for each in attempts]
    return {
        "label": label,
        **_mean_with_interval([own for own in points if own]),
        "pass_at": _pass_at([own for own in passes if own]),
        "tasks": len(by_task),
        **_counts(attempts),
        "cost_usd": None if None in costs else round(math.fsum(filter(None, costs)), 12),
    }


def _mean_with_interval(by_task: list[list[float]]) -> dict[str, float | None]:
    """A t interval over the tasks' means, or with one task over its attempts."""
    values = by_task[0] if len(by_task) == 1 else [fmean(own) for own in by_task]
    if len(values) < 2:
        return {"mean": _mean(values), "low": None, "high": None}
    mean = fmean(values)
    margin = margin_of(stdev(values), len(values)) if len(set(values)) > 1 else 0
    return {"mean": mean, "low": max(0.0, mean - margin), "high": min(100.0, mean + margin)}


def _pass_at(by_task: list[list[bool]]) -> dict[str, float] | None:
    """Each k is the mean over the tasks that have so many attempts that count."""
    rates = {}
    for k in range(1, max(map(len, by_task), default=0) + 1):
        rates[str(k)] = fmean(at_k(len(own), sum(own), k) for own in by_task if len(own) >= k)
    return rates or None


def _counts(attempts: list[Attempt]) -> dict[str, int]:
    outcomes = [each.outcome for each in attempts]
    counts = {name: outcomes.count(name) for name in ("valid", "invalid", "errored")}
    return {"runs": len(attempts), **counts, "left_out": sum(not a.counts for a in attempts)}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _grouped(attempts: Iterable[Attempt], field: str) -> dict[str, list[Attempt]]:
    groups = defaultdict(list)
    for each in attempts:
        groups[getattr(each, field)].append(each)
    return groups
