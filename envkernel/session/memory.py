"""What an agent needs to go on with its conversation after a resume, kept through the ledger."""

import json
from collections.abc import Iterable
from typing import Any

from envkernel.recording.writer import LedgerWriter
from judge.errors import LabError
from judge.ledger.events import Remembered
from judge.ledger.store import Store

_FORGOTTEN = {"envlab": "forgotten"}


class Memory:
    def __init__(self, ledger: LedgerWriter, session: str) -> None:
        self._ledger = ledger
        self._session = session
        self._store = Store(ledger.folder.store)
        self._lost = False

    def add(self, piece: Any, fresh: bool = False) -> None:
        """Keep a JSON value. With `fresh`, forget the earlier ones."""
        digest = self._store.put(json.dumps(piece).encode())
        fresh = fresh or self._lost
        self._lost = False
        self._ledger.record(Remembered(session=self._session, digest=digest, fresh=fresh))

    def forget(self) -> None:
        """So that the next conversation is a new one."""
        if self.recall():
            self.add(_FORGOTTEN, fresh=True)

    def replace(self, pieces: Iterable[Any]) -> None:
        for number, piece in enumerate(pieces):
            self.add(piece, fresh=number == 0)

    def recall(self) -> list[Any]:
        pieces = []
        for digest in self._ledger.state.sessions[self._session].memory:
            try:
                pieces.append(json.loads(self._store.get(digest)))
            except LabError:  # They are not synced, so a power cut can lose the last ones.
                self._lost = True
                self.replace(pieces)  # Or all that is added from now on would lie past the gap.
                break
        return [piece for piece in pieces if piece != _FORGOTTEN]
