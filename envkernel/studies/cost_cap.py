"""The cap on a study's cost. Each run is handed a limit, and its own gateway keeps that."""

import math
from collections.abc import Mapping

from envkernel.studies.cell import GridCell, Standing

_CRUMBS = 0.001
"""The share of the cap that is not worth starting a run for."""


class CostCap:
    def __init__(self, cap_usd: float | None, standings: Mapping[str, Standing]) -> None:
        self._cap = cap_usd
        self._standings = standings
        self.promised: dict[str, float] = {}
        """The limits of the runs under way. Each is a total, with what it had spent before."""

    def grant(self, cell: GridCell, free_slots: int) -> tuple[bool, float | None]:
        """Whether the cell may start now, and with what limit.

        A cell waits for the whole of its own limit, since one that is cut short and resumed loses
        its kernel. With no other under way, it gets what is left.
        """
        if self._cap is None or not cell.has_model:
            return True, cell.cost_usd
        if (live := self._standings[cell.run_id]).status == "running":  # It has a limit already.
            self.promised[cell.run_id] = self._cap if live.limit_usd is None else live.limit_usd
            return True, self.promised[cell.run_id]
        spent = {run_id: standing.spent_usd for run_id, standing in self._standings.items()}
        left = self._cap - math.fsum((spent | self.promised).values())
        own = spent[cell.run_id]
        if cell.cost_usd is not None and cell.cost_usd - own <= left + 1e-9:
            limit = cell.cost_usd
        elif left <= _CRUMBS * self._cap or (cell.cost_usd is not None and self.promised):
            return False, None
        else:
            limit = own + left / (1 if cell.cost_usd else free_slots)
        self.promised[cell.run_id] = limit
        return True, limit
