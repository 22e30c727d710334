"""What a score is: the names that evaluators use, and the tables that scores land in.

Every judge sandbox imports this package, so it loads only the standard library.
"""

from __future__ import annotations

from judge.evaluator import Execution, Invalid, Score, Submission

TYPE_CHECKING = False  # Importing `typing` would slow the start of every judge sandbox.
if TYPE_CHECKING:
    from os import PathLike

    from duckdb import DuckDBPyConnection

__all__ = ["Execution", "Invalid", "Score", "Submission", "connect"]


def connect(home: str | PathLike[str] | None = None) -> DuckDBPyConnection:
    """Open the tables of a lab home, with finished and live runs as they are at this moment.

    The connection changes nothing on disk and blocks no run.
    """
    from judge.ledger.home import Home
    from judge.views import database

    return database.connect(Home.find(home))
