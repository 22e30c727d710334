"""Fill page.html from ledgers. It makes no request, and nothing an agent wrote runs in it."""

import base64
import secrets
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from judge.files import write_atomically
from judge.ledger.home import RunFolder
from judge.ledger.reader import LedgerReader
from judge.ledger.state import GradedSubmission, RunState, pictured, score_of
from judge.report.curve import score_curve
from judge.text import format_cost, format_score, printable, shorten
from judge.units import format_duration
from judge.views.episodes import last_playbooks
from judge.views.rounds import approach_rows
from judge.views.rows import messages_of

_MOST_ROWS = 300


def write_report(runs: Sequence[RunFolder], out: Path | None = None) -> Path:
    """Write to `out`; by default into the run's folder, or the lab home for several."""
    out = out or (runs[0].report if len(runs) == 1 else runs[0].path.parent / "report.html")
    if out.is_dir():
        out /= "report.html"
    states = {run: LedgerReader(run).current() for run in runs}
    by_task: dict[str, dict[RunFolder, RunState]] = {}
    for run, state in states.items():
        key = state.started.task.digest
        if state.started.is_injected:  # They share no curve with the others.
            key += "injected"
        by_task.setdefault(key, {})[run] = state
    tasks = [_task_section(of_task) for of_task in by_task.values()]
    return write_from("page.html", out, tasks=tasks, single=len(states) == 1, score_of=score_of)


def write_from(template: str, out: Path, **fields: Any) -> Path:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        cost=format_cost, score=format_score, duration=format_duration, brief=_brief
    )
    page = templates.get_template(template).render(
        **fields,
        nonce=secrets.token_hex(16),
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text(encoding="utf-8"),
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, page)
    return out.resolve()


def _task_section(states: dict[RunFolder, RunState]) -> dict[str, Any]:
    scored = any(state.best or state.final for state in states.values())
    return {
        "task": next(iter(states.values())).started.task,
        "curve": score_curve({run.id: state for run, state in states.items()}) if scored else None,
        "runs": [_run_section(run, state) for run, state in states.items()],
    }


def _run_section(run: RunFolder, state: RunState) -> dict[str, Any]:
    chat = [message for message in messages_of(run) if message["author"] != "lab"]
    drawn = [(each, _figure(run, each)) for each in pictured(state)]
    films = [(episode, film) for episode, film in drawn[1:] if film]
    parts = {"figure": drawn and drawn[0][1], "rows": _rows(state), "messages": chat[-_MOST_ROWS:]}
    of_practice = {"playbooks": last_playbooks(state), "films": films}
    return {
        "id": run.id,
        "approaches": approach_rows(state),
        "state": state,
        **parts,
        **of_practice,
    }


def _figure(run: RunFolder, shown: GradedSubmission) -> str | None:
    """As the source of an <img>, in which an SVG can neither run scripts nor load anything."""
    if shown.digest and (path := run.figure(shown.digest)).exists():
        return f"data:image/svg+xml;base64,{base64.b64encode(path.read_bytes()).decode()}"
    return None


def _rows(state: RunState) -> list[GradedSubmission]:
    """The latest submissions, newest first, and the best one wherever it came."""
    rows = state.submissions[: -_MOST_ROWS - 1 : -1]
    return [*rows, state.best] if state.best and state.best not in rows else rows


def _brief(text: str) -> str:
    return shorten(printable(text), 1500)
