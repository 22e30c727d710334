"""The score curve, as a plotly figure in plain dicts: plotly's classes are slow to load."""

import html
from collections.abc import Container, Mapping
from typing import Any

from judge.json_types import JsonObject
from judge.ledger.state import SUBMITTED_ON_PURPOSE, GradedSubmission, RunState, records

_COLOURS = ("#2a78d6", "#e8710a", "#1e9e6a", "#c2409a", "#7a5af5", "#a68a00", "#d64545")
_GREY = "#858b94"
_GRID = "rgba(133, 139, 148, 0.2)"
_UNITS = ((3 * 3600, 3600, "hours"), (300, 60, "minutes"), (0, 1, "seconds"))


def score_curve(runs: Mapping[str, RunState]) -> dict[str, Any]:
    """Scores against time, for runs of one task, by their ids."""
    longest = max(state.elapsed_s for state in runs.values())
    scale, unit = time_unit(longest)
    traces = []
    for index, (run_id, state) in enumerate(runs.items()):
        own = _traces(state, scale, colour_of(index))
        if len(runs) > 1:  # One entry in the legend for each run.
            label = {"name": html.escape(run_id), "legendgroup": str(index)}
            if state.started.is_injected:
                label["name"] += " (injected)"
            own = [trace | label | {"showlegend": trace is own[0]} for trace in own]
        elif state.has_stages:  # The approaches' own curves stand in for the points.
            own = [*_approaches(state, scale), *own[:1]]
        traces += own
    task = next(iter(runs.values())).started.task
    if task.best_known is not None:
        line = {"color": _GREY, "dash": "dot", "width": 1.5}
        known = {"x": [0, longest / scale], "y": [task.best_known] * 2, "hoverinfo": "y+name"}
        traces.append(known | {"name": "best known", "mode": "lines", "line": line})
    better = "higher" if task.direction == "maximize" else "lower"
    return {"data": traces, "layout": layout_of(f"time ({unit})", f"score ({better} is better)")}


def layout_of(x: str, y: str) -> dict[str, Any]:
    axis = {"gridcolor": _GRID, "zeroline": False, "automargin": True}
    return {
        "xaxis": axis | {"title": {"text": x}, "rangemode": "tozero"},
        "yaxis": axis | {"title": {"text": y, "standoff": 14}, "hoverformat": ".12~g"},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "margin": {"t": 30, "r": 30, "b": 45, "l": 60},
        "font": {"color": _GREY, "family": "system-ui, sans-serif"},
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
        "modebar": {"orientation": "v"},
        "showlegend": True,
    }


def time_unit(longest_s: float) -> tuple[int, str]:
    """The unit for an axis: its seconds, and its name."""
    return next((scale, unit) for least, scale, unit in _UNITS if longest_s >= least)


def colour_of(run_number: int) -> str:
    return _COLOURS[run_number % len(_COLOURS)]


def _approaches(state: RunState, scale: float) -> list[JsonObject]:
    traces: list[JsonObject] = []
    for name, session in sorted(state.sessions.items()):
        if own := [each for each in _valid(state) if each.session == name]:
            title = html.escape((session.stage and session.stage.title) or "")
            line = {"color": colour_of(1 + len(traces) % 6), "width": 1}
            about = {"name": html.escape(name), "text": title, "mode": "lines+markers"}
            traces.append(_points(own, scale) | about | {"line": line})
    return traces


def _traces(state: RunState, scale: float, colour: str) -> list[JsonObject]:
    def dots(name: str, sources: Container[str], marker: dict[str, Any]) -> JsonObject:
        points = _points([each for each in valid if each.source in sources], scale)
        return points | {"name": name, "mode": "markers", "marker": marker | {"color": colour}}

    valid = _valid(state)
    steps = _points(records(each for each in valid if each.source in SUBMITTED_ON_PURPOSE), scale)
    if steps["x"]:
        steps["x"].append(state.elapsed_s / scale)
        steps["y"].append(steps["y"][-1])
    diamond = {"size": 11, "symbol": "diamond-open", "line": {"width": 2}}
    traces = [
        steps | {"name": "best so far", "mode": "lines", "line": {"color": colour, "shape": "hv"}},
        dots("submission", SUBMITTED_ON_PURPOSE, {"size": 7, "opacity": 0.55}),
        dots("hidden snapshot", ["snapshot"], {"size": 7, "symbol": "circle-open"}),
        dots("final workspace", ["final"], diamond),
    ]
    return [trace for trace in traces if trace["x"]]


def _valid(state: RunState) -> list[GradedSubmission]:
    valid = (each for each in state.submissions if each.verdict.status == "valid")
    return sorted(valid, key=lambda each: each.seq)


def _points(submissions: list[GradedSubmission], scale: float) -> JsonObject:
    times = [submission.elapsed_s / scale for submission in submissions]
    return {"x": times, "y": [submission.verdict.score for submission in submissions]}
