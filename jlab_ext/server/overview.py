"""Runs in brief, for the sidebar and the timer."""

import threading
import time
from contextlib import suppress
from typing import Any

from judge.errors import LabError
from judge.ledger.home import Home, RunFolder
from judge.ledger.reader import History
from judge.ledger.state import score_of

Row = dict[str, Any]

_LONGEST_SILENCE_S = 3.0
"""A supervisor records its clock every two seconds."""


def row_of(history: History) -> Row:
    """For a history that has just been read to its end."""
    state, started = history.state, history.state.started
    elapsed = state.elapsed_s
    if state.status == "running":
        silence = time.time() - history.folder.ledger.stat().st_mtime
        elapsed += min(max(silence, 0.0), _LONGEST_SILENCE_S)
    asked = (session.question for session in state.sessions.values() if state.status == "running")
    return {
        "id": history.folder.id,
        "task": started.task.name,
        "agent": started.agent,
        "model": started.model and started.model.name,
        "injected": started.is_injected,
        "started_at": started.at.timestamp(),
        "status": state.status,
        "resumable": state.status not in ("running", "finished") and state.can_go_on,
        "best_score": score_of(state.best),
        "elapsed_s": elapsed,
        "time_limit_s": state.supervised.time_limit_s,
        "cost_usd": state.cost_usd,
        "cost_limit_usd": state.supervised.cost_limit_usd,
        "questions": [each.model_dump(include={"seq", "text"}) for each in asked if each],
    }


class Overview:
    """Reads a ledger once, and after that only what is new in it."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._live: dict[RunFolder, History] = {}
        self._over: dict[RunFolder, tuple[int, Row]] = {}
        self._turn = threading.Lock()

    def rows(self) -> list[Row]:
        """Live runs first, then the newest. A ledger that cannot be read hides no other."""
        rows = []
        with self._turn:
            for folder in self._home.runs():
                with suppress(LabError, OSError):
                    rows.append(self._row(folder))
        return sorted(rows, key=lambda row: (row["status"] != "running", -row["started_at"]))

    def _row(self, folder: RunFolder) -> Row:
        size = folder.ledger.stat().st_size
        if (known := self._over.get(folder)) and known[0] == size:
            return known[1]
        history = self._live.pop(folder, None) or History(folder)
        if history.current().live:
            self._live[folder] = history
            return row_of(history)
        self._over[folder] = size, row_of(history)
        return self._over[folder][1]
