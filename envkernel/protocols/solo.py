"""One agent works in one session, until it is done or the budget ends."""

from envkernel.host.resources import NOTEBOOKS
from envkernel.protocols.base import Protocol
from judge.ledger.home import RunFolder


class Solo(Protocol):
    notebook = NOTEBOOKS / "protocols/solo.ipynb"
    allows_injection = True

    def needs_starting_files(self, run: RunFolder) -> bool:
        return not any(run.path.glob("sessions/*/workspace"))
