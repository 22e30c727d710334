"""Show a run as it goes, on standard error: new verdicts, time left and the best score."""

import time

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from envkernel.handle import Run
from judge.ledger import events
from judge.ledger.history import History
from judge.ledger.home import RunFolder
from judge.ledger.state import GradedSubmission, RunState, score_of
from judge.text import format_score, printable, shorten
from judge.units import format_duration

_REFRESH_S = 0.1
_LOG_EVERY_S = 10.0
"""Where there is no terminal to redraw, the status is a line this often, and rarer in long runs."""


def show_live(run: Run) -> None:
    """Return when the run is over."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    history = History(RunFolder(run.path))
    state, started = history.state, history.state.started
    limit = format_duration(started.time_limit_s)
    console.print(
        Text(printable(f"Run {run.id}: {started.task.name}, for at most {limit}"), "bold")
    )
    next_log, problems = 0.0, set[str]()
    with Live(console=console, transient=True, auto_refresh=False) as live:
        while True:
            for event in history.new_events():
                if isinstance(event, events.Graded):
                    _print_verdict(console, state, state.submissions[-1], problems)
            if not state.live:
                return
            left = run.time_left
            if console.is_interactive:
                live.update(_bar(state, left), refresh=True)
            elif time.monotonic() >= next_log and not state.ended:
                console.print(_status(state, left))
                next_log = time.monotonic() + max(_LOG_EVERY_S, state.elapsed_s / 10)
            time.sleep(_REFRESH_S)


def _print_verdict(
    console: Console, state: RunState, submission: GradedSubmission, problems: set[str]
) -> None:
    """Print new bests, the final verdict, and each different problem once."""
    verdict = submission.verdict
    name = f"submission {submission.number}" if submission.number else "final workspace"
    line = Text(f"{format_duration(submission.elapsed_s):>8}  {name:<16} ")
    if verdict.status == "valid":
        if submission is state.best:
            console.print(line.append(format_score(verdict.score), "green"))
        elif submission.source == "final":
            console.print(line.append(format_score(verdict.score)))
        return
    problem = printable(shorten(verdict.detail or verdict.feedback, 2000)).strip().split("\n")[0]
    if submission.source == "final" or (problem not in problems and len(problems) < 100):
        problems.add(problem)
        colour = "red" if verdict.status == "error" else "yellow"
        console.print(line.append(f"{verdict.status}: {problem}", colour))


def _status(state: RunState, left: float) -> Text:
    sent = sum(session.submitted for session in state.sessions.values())
    known = state.started.task.best_known
    over = state.ended or not left
    return Text.assemble(
        "finishing" if over else f"{format_duration(round(left))} left",
        "  best ",
        (format_score(score_of(state.best)), "bold"),
        "" if known is None else f"  (best known {format_score(known)})",
        f"  {sent} submitted",
    )


def _bar(state: RunState, left: float) -> RenderableType:
    limit = state.started.time_limit_s
    grid = Table.grid(padding=(0, 2))
    grid.add_row(ProgressBar(limit, limit - left, width=12), _status(state, left))
    return grid
