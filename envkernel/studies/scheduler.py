"""Hand a study's missing cells to a pool, until they are done, too dear or stopped."""

import os
import threading
from collections import Counter
from collections.abc import Callable

from envkernel.studies.cell import GridCell, Skipped, Standing
from envkernel.studies.cost_cap import CostCap
from envkernel.studies.grid import Study
from envkernel.studies.pools import Pending, Pool
from envkernel.studies.suite import require_some_task
from envkernel.studies.worker import Unfit, standing_of
from judge.errors import BadInput
from judge.progress import tell

_POLL_S = 0.2
_MOST_TRIES = 3

Progress = Callable[[dict[str, Standing], GridCell | None], None]
"""Called often, with all the standings and a cell that has just ended."""


class Scheduler:
    def __init__(
        self,
        study: Study,
        standings: dict[str, Standing],
        to_do: list[GridCell],
        spent_before_usd: float = 0,
    ) -> None:
        self.standings = standings
        self.skipped: list[Skipped] = []
        """The tasks of a suite that the machines cannot run."""
        self._one_has_ended = threading.Event()
        self._study = study
        cap = study.max_cost_usd
        self._cost_cap = CostCap(cap and max(0, cap - spent_before_usd), standings)
        # One that is live from an earlier start is spending already, so it is counted first.
        self._queue = sorted(to_do, key=lambda cell: standings[cell.run_id].status != "running")
        self._under_way: list[tuple[GridCell, Pending]] = []
        self._is_checked = False
        self._losses: Counter[str] = Counter()
        self._turn = os.urandom(8).hex()

    @property
    def is_out_of_money(self) -> bool:
        return bool(self._queue) and not self._study.folder.stop_request.exists()

    def run(self, pool: Pool, progress: Progress) -> None:
        """It can be called again after a KeyboardInterrupt. Raises BadInput before any spending."""
        if not self._is_checked and not self._study.folder.stop_request.exists():
            self._check(pool, progress)
        self._is_checked = True
        was_idle = False
        while True:
            self._one_has_ended.clear()
            for cell, pending in [each for each in self._under_way if each[1].done()]:
                self._under_way.remove((cell, pending))
                self._collect(cell, pending)
                progress(self.standings, cell)
            slots = pool.slots
            is_stopped = self._study.folder.stop_request.exists()
            if not is_stopped:
                self._start_more(pool, slots)
            awaits_a_worker = not is_stopped and not all(map(pool.can_take, self._queue))
            if not self._under_way and not awaits_a_worker:
                return
            if not self._under_way and not was_idle:
                tell("Waiting for a worker that is fit for the cells that are left.")
            was_idle = not self._under_way
            progress(self.standings, None)
            self._one_has_ended.wait(_POLL_S)

    def _check(self, pool: Pool, progress: Progress) -> None:
        fatal, by_run = pool.check(self._queue, self._turn)
        if fatal:
            raise BadInput("\n".join(["No run was started.", *fatal]))
        unfit = [cell for cell in self._queue if cell.run_id in by_run]
        skipped = (Skipped(cell.task_name, by_run[cell.run_id], cell.condition) for cell in unfit)
        self.skipped = list(dict.fromkeys(skipped))
        cells = self._study.cells
        fit = [cell for cell in cells if cell.run_id not in by_run]
        require_some_task([cell.condition for cell in unfit], fit, self.skipped)
        self._queue = [cell for cell in self._queue if cell.run_id not in by_run]
        for cell in unfit:
            standing = self.standings[cell.run_id]
            self.standings[cell.run_id] = standing._replace(
                status="skipped", reason=by_run[cell.run_id]
            )
            progress(self.standings, cell)

    def _start_more(self, pool: Pool, slots: int) -> None:
        for cell in list(self._queue):
            if (free := slots - len(self._under_way)) <= 0:
                return
            if not pool.can_take(cell):
                continue
            may_start, limit = self._cost_cap.grant(cell, min(free, len(self._queue)))
            if may_start:
                self._queue.remove(cell)
                pending = pool.submit(cell, limit, self._turn)
                pending.add_done_callback(lambda _: self._one_has_ended.set())
                self._under_way.append((cell, pending))
                standing = self.standings[cell.run_id]
                self.standings[cell.run_id] = standing._replace(status="running")

    def _collect(self, cell: GridCell, pending: Pending) -> None:
        before = self.standings[cell.run_id]
        try:
            standing = pending.result()
        except Unfit as error:
            standing = before._replace(status="unrun", reason=str(error))
            self._cost_cap.promised.pop(cell.run_id, None)
        except Exception as error:  # noqa: BLE001 - a cluster can fail in any way.
            # Its run may still be spending, so its money stays promised.
            standing = self._as_recorded(cell, before)._replace(
                status="unrun", reason=str(error) or repr(error)
            )
        else:
            self._cost_cap.promised.pop(cell.run_id, None)
        self.standings[cell.run_id] = standing
        was_lent = standing.status == "out_of_money" and not cell.is_done(standing)
        is_lost = standing.status in ("interrupted", "unrun")
        if is_lost:
            self._losses[cell.run_id] += 1
        if was_lent and standing.spent_usd > before.spent_usd:
            self._queue.append(cell)
        elif is_lost and self._losses[cell.run_id] < _MOST_TRIES:
            self._queue.insert(0, cell)
            self._cost_cap.promised.pop(cell.run_id, None)

    def _as_recorded(self, cell: GridCell, otherwise: Standing) -> Standing:
        folder = self._study.folder.home.exactly(cell.run_id)
        return standing_of(folder.path) if folder else otherwise
