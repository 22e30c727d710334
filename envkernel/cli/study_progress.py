"""A study's progress on standard error: a line for each run that ends, above a bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from envkernel.api import studies
from envkernel.api.studies import GridCell, Standing, StudyPlan
from judge.text import format_cost, printable, shorten

_TROUBLE = ("failed", "unrun", "interrupted", "skipped")


@contextmanager
def shown_progress(plan: StudyPlan) -> Iterator[studies.Progress]:
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    cells = plan.study.cells
    columns = (
        BarColumn(20),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )

    def show(standings: dict[str, Standing], ended: GridCell | None) -> None:
        done = sum(cell.is_done(standings[cell.run_id]) for cell in cells)
        running = sum(each.status == "running" for each in standings.values())
        spent = sum(each.spent_usd for each in standings.values())
        money = f", {format_cost(spent)} in the runs that have ended" if spent else ""
        bar.update(task, completed=done, description=f"{running} running{money}")
        if ended:
            status, _, reason, _, fault = standings[ended.run_id]
            line = f"{done}/{len(cells)}  {ended.run_id}  {ended}  {status.replace('_', ' ')}"
            if fault or status in _TROUBLE:
                console.print(Text(printable(f"{line}: {shorten(reason, 300)}"), "yellow"))
            else:
                console.print(Text(printable(line)))

    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("checking the machines", total=len(cells))
        yield show
