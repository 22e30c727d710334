"""Show a run as it goes, on standard error: its news, the time left and the best score."""

import time

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from envkernel import Run
from envkernel.cli.narration import Narrator, status_line
from judge.ledger.home import RunFolder
from judge.ledger.reader import LedgerReader
from judge.ledger.state import RunState
from judge.text import printable
from judge.units import format_duration

REFRESH_S = 0.1
_LOG_EVERY_S = 10.0
"""Where there is no terminal to redraw, the status is a line this often, and rarer in long runs."""


def show_live(run: Run) -> None:
    """Return when the run is over."""
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    since = LedgerReader(RunFolder(run.path)).current().supervised
    reader = LedgerReader(RunFolder(run.path))
    state = reader.state
    narrator = Narrator(reader.state, everything=False)
    limit = format_duration(since.time_limit_s - since.elapsed_s)
    title = f"Run {run.id}: {state.started.task.name}, for at most {limit}"
    if set_aside := state.started.set_aside_s:
        title += f", of which {format_duration(set_aside)} are for the confirmation"
    console.print(Text(printable(title), "bold"))
    next_log = 0.0
    with Live(console=console, transient=True, auto_refresh=False) as live:
        while True:
            for event in reader.new_events():
                if event.seq > since.seq and (line := narrator.tell(event)):
                    console.print(line)
            if not state.live:
                return
            left = run.time_left
            if console.is_interactive:
                live.update(_bar(state, left), refresh=True)
            elif time.monotonic() >= next_log and not state.ended:
                console.print(status_line(state, left))
                next_log = time.monotonic() + max(_LOG_EVERY_S, state.elapsed_s / 10)
            time.sleep(REFRESH_S)


def _bar(state: RunState, left: float) -> RenderableType:
    limit = state.working_limit_s
    grid = Table.grid(padding=(0, 2))
    grid.add_row(ProgressBar(limit, limit - left, width=12), status_line(state, left))
    return grid
