"""A benchmark's tables, as text for a terminal or for its page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judge.report.page import write_from
from judge.text import format_cost, format_figure, printable
from judge.views.scoreboard import Scoreboard

Row = dict[str, str]


def write_suite_report(
    name: str, board: Scoreboard, skipped: Sequence[Mapping[str, str]], out: Path
) -> Path:
    tables = {
        "arms": arm_rows(board.arms()),
        "tasks": [_task_row(each) for each in board.tasks()],
        "skipped": [{key: printable(text) for key, text in each.items()} for each in skipped],
    }
    return write_from("suite.html", out, name=name, tables=tables, notes=board.notes())


def arm_rows(arms: Sequence[Mapping[str, Any]]) -> list[Row]:
    """With pass@1, and pass@k for the highest k."""
    most = max((len(arm["pass_at"] or ()) for arm in arms), default=0)
    shown = sorted({1, most}) if most else []
    rows = []
    for arm in arms:
        row = {"arm": printable(arm["label"]), "mean": _points(arm["mean"]), "95% interval": ""}
        if arm["low"] is not None:
            row["95% interval"] = f"{_points(arm['low'])} to {_points(arm['high'])}"
        for k in shown:
            rate = (arm["pass_at"] or {}).get(str(k))
            row[f"pass@{k}"] = "" if rate is None else f"{rate:.1%}"
        row |= {name: str(arm[name]) for name in ("tasks", "valid", "invalid", "errored")}
        row["cost"] = "unknown" if arm["cost_usd"] is None else format_cost(arm["cost_usd"])
        rows.append(row)
    return rows


def _task_row(about: Mapping[str, Any]) -> Row:
    return {
        "task": about["task"],
        "arm": printable(about["label"]),
        "score": "" if about["score"] is None else format_figure(about["score"], 6),
        "points": _points(about["points"]),
        "passed": "" if about["passed"] is None else str(about["passed"]),
        **{name: str(about[name]) for name in ("valid", "invalid", "errored")},
    }


def _points(points: float | None) -> str:
    return "" if points is None else f"{points:.1f}"
