"""What a session keeps in its run's store, each kind within the disk limit, across resumes."""

import asyncio

from envkernel.recording.writer import LedgerWriter
from judge.ledger.events import Notice, Pruned
from judge.ledger.freeze import CodeKeeper
from judge.ledger.pruning import Pruning, size_of
from judge.ledger.state import GradedSubmission
from judge.ledger.store import Store
from judge.units import format_size


class Storage:
    """Snapshots are counted apart, so that nothing which the agent can see tells of them."""

    def __init__(self, ledger: LedgerWriter, session: str, limit: int) -> None:
        self.submissions = Store(ledger.folder.store)
        self.snapshots = Store(ledger.folder.store)
        self._code_store = Store(ledger.folder.store)
        self.code = CodeKeeper(ledger.folder.workspace(session), self._code_store, limit)
        self._ledger = ledger
        self._session = session
        self._limit = limit
        self._has_counted = False
        self._has_told = False

    async def make_room(self, store: Store) -> None:
        """Call this before a freeze into one of the two stores, and never during one."""
        if not self._has_counted:
            await self._count_earlier()
        if store.written <= self._limit:
            return
        pruning = Pruning(self._ledger.state, self._kept_in(store))
        pruned, files, store.written = await asyncio.to_thread(pruning.choose, store, self._limit)
        if pruned:
            await self._ledger.commit(Pruned(session=self._session, submissions=pruned))
            self._tell()
        for digest in files:
            store.path(digest).unlink(missing_ok=True)

    def _kept_in(self, store: Store) -> list[GradedSubmission]:
        own = (each for each in self._ledger.state.submissions if each.session == self._session)
        return [each for each in own if (each.source == "snapshot") == (store is self.snapshots)]

    async def _count_earlier(self) -> None:
        self._has_counted = True
        code = []
        for store in self.submissions, self.snapshots:
            if earlier := self._kept_in(store):
                trees = [each.digest for each in earlier]
                store.written += await asyncio.to_thread(size_of, store, trees)
                code += [each.code for each in earlier]
        if code:
            self._code_store.written += await asyncio.to_thread(size_of, self._code_store, code)

    def _tell(self) -> None:
        if not self._has_told:
            self._has_told = True
            text = (
                f"Submissions fill the {format_size(self._limit)} of storage, so older ones lose "
                "their files. The best and the latest keep theirs, and every verdict stands."
            )
            self._ledger.record(Notice(session=self._session, text=text))
