"""What the machine that runs a cell does. Any of it may be done twice, and the run is still one."""

import asyncio
import platform
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from envkernel.grading.offline import open_judge
from envkernel.host.control import launch
from envkernel.host.options import RunOptions
from envkernel.host.scratch import scratch_folder
from envkernel.studies.cell import GridCell, Standing
from envkernel.supervisor.handle import Run
from envkernel.supervisor.plan import Plan
from envkernel.supervisor.preflight import preflight
from judge.errors import BadInput, LabError
from judge.ledger.home import Home, RunFolder
from judge.ledger.log import has_writer
from judge.ledger.studies import StudyFolder

_POLL_S = 0.2
_passed: set[tuple[object, ...]] = set()
"""What this process has checked. A `turn` is one start of a study, and has its own checks."""
_checking = threading.Lock()


class Unfit(LabError):
    """This machine cannot run a cell, and has spent nothing on it."""


def check(cells: Sequence[GridCell], turn: str) -> list[str]:
    """What would keep this machine from running these cells. It spends nothing."""
    problems = []
    with _checking:
        tried = set(_passed)
        for cell in cells:
            if (kind := (turn, *_needs_of(cell))) not in tried:
                tried.add(kind)
                try:
                    asyncio.run(_check(cell))
                    _passed.add(kind)
                except (LabError, OSError) as error:
                    problems.append(f"{platform.node()}: {error}")
    return list(dict.fromkeys(problems))


def run_cell(cell: GridCell, cost_limit_usd: float | None, turn: str) -> Standing:
    """Start the run, go on with it, or wait for whoever has it. Raises LabError."""
    if problems := check([cell], turn):  # This worker may have joined late.
        raise Unfit("\n".join(problems))
    study = _study_of(cell)
    folder = study.home.new_run(cell.run_id)
    request = cell.request.with_options(cost=cost_limit_usd)
    if folder.ledger.exists():
        had_holder = has_writer(folder.ledger)
        standing = _wait(folder.path, study)
        if had_holder and standing.status != "interrupted":
            return standing
        if standing.status != "failed" and cell.is_done(standing):
            return standing
        request = request._replace(
            options=RunOptions.of({"cost": cost_limit_usd}), resume=str(folder.path)
        )
    if not study.stop_request.exists():
        try:
            launch(request, cell.environment())
        except LabError:
            if not (folder.ledger.exists() and has_writer(folder.ledger)):  # Else it lost a race.
                raise
    return _wait(folder.path, study) if folder.ledger.exists() else Standing()


def _needs_of(cell: GridCell) -> tuple[object, ...]:
    """Cells that are alike in these need the same of a machine."""
    options = cell.request.options
    names = ("sandbox", "agent", "model", "protocol", "inject", "trial_look")
    needs = [options[name] for name in names]
    world = str(options.recorded_in("world"))
    return cell.request.task, *needs, world, cell.endpoint, cell.key_variable


def _wait(path: Path, study: StudyFolder) -> Standing:
    while has_writer(RunFolder(path).ledger):
        if study.stop_request.exists():
            Run(path).stop()
        time.sleep(_POLL_S)
    return standing_of(path)


def standing_of(path: Path) -> Standing:
    row = Run(path).summary()
    spent = row["cost_usd"] or 0.0
    return Standing(row["status"], spent, row["reason"], row["cost_limit_usd"], row["fault"])


def _study_of(cell: GridCell) -> StudyFolder:
    return StudyFolder(Home(Path(cell.request.options["home"])), cell.study["name"])


async def _check(cell: GridCell) -> None:
    if not (study := _study_of(cell)).exists:
        raise BadInput(f"{study.home.path} is not there. The lab home must be on shared storage.")
    plan = Plan.of(cell.request, cell.environment())
    if plan.access and cell.key_variable:  # So that an error names the study's own variable.
        from envkernel.models.preflight import require_model

        await require_model(plan.access.endpoint, cell.key_variable)
    if plan.task.digest != cell.task_digest:
        raise BadInput(f"The task at {plan.task.path} differs from the one that the study planned.")
    async with open_judge(plan.task, plan.sandbox, home=plan.home) as judge:
        with scratch_folder() as scratch:
            await preflight(plan, judge.sandboxes, scratch)
        await judge.require_evaluator()
