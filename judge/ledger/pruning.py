"""Keep a session's stored submissions within its disk limit, by dropping the files of old ones."""

from collections.abc import Iterable
from contextlib import suppress

from judge.errors import LabError
from judge.ledger.state import GradedSubmission, RunState, records
from judge.ledger.store import Store

_DOWN_TO = 0.75
"""Of the limit, so that the next submission need not prune again."""


def size_of(store: Store, trees: Iterable[str | None]) -> int:
    """The bytes of these trees' files that are still there. Each counts once."""
    return sum(_size(store, digest) for digest in _files_of(store, trees))


class Pruning:
    """Made from the state as it is now, so that `choose` can run in a thread."""

    def __init__(self, state: RunState, own: list[GradedSubmission]) -> None:
        """The best and the latest of `own` are kept. Those that never led go first."""
        own = [each for each in own if each.digest and each.seq not in state.pruned]
        leaders = records(own)
        kept = {each.seq for each in (*leaders[-1:], *own[-1:])}
        led = {each.seq for each in leaders}
        loose = [each for each in own if each.seq not in kept and each.source != "final"]
        self._own = own
        self._loose = sorted(loose, key=lambda each: (each.seq in led, each.seq))
        may_go = {each.seq for each in loose} | state.pruned
        sessions = state.sessions.values()
        self._needed: list[str | None] = [
            *(each.digest for each in state.submissions if each.seq not in may_go),
            *(session.best.digest for session in sessions if session.best),
            *(session.starting_digest for session in sessions),
            *(sent.digest for sent in state.ungraded.values()),
            *(sent.code for sent in state.ungraded.values()),
            *(each.code for each in state.submissions),
        ]

    def choose(self, store: Store, limit: int) -> tuple[list[int], set[str], int]:
        """The `seq` of each submission to prune, the files to delete, and the bytes then left."""
        left = size_of(store, (each.digest for each in self._own))
        needed = _files_of(store, self._needed)
        files = {each.seq: _files_of(store, [each.digest]) - needed for each in self._loose}
        last_user = {digest: each.seq for each in self._loose for digest in files[each.seq]}
        pruned = []
        doomed: set[str] = set()
        for each in self._loose:
            if left <= limit * _DOWN_TO:
                break
            if files[each.seq]:
                pruned.append(each.seq)
            freed = {digest for digest in files[each.seq] if last_user[digest] == each.seq}
            left -= sum(_size(store, digest) for digest in freed)
            doomed |= freed
        return pruned, doomed, left


def _files_of(store: Store, trees: Iterable[str | None]) -> set[str]:
    digests: set[str] = set()
    for tree in set(filter(None, trees)):
        with suppress(LabError):
            digests.update(blob.digest for blob in store.tree(tree).values())
    return digests


def _size(store: Store, digest: str) -> int:
    try:
        return store.path(digest).stat().st_size
    except FileNotFoundError:
        return 0
