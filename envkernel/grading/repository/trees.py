"""Which files each of a repository's commands is given."""

import stat
from collections.abc import Mapping
from pathlib import Path

from envkernel.grading.repository.checkout import Files, Source
from judge.evaluator import Invalid
from judge.files import lies_in, parents_of
from judge.ledger.changes import Changes
from judge.ledger.store import Store
from judge.makers.templates.tests import some_of
from judge.tasks.digests import listing
from judge.tasks.repository import HIDDEN_FILES, StartingTree

_AT_THE_START_NS = 1_600_000_000 * 10**9
_CHANGED_NS = _AT_THE_START_NS + 86_400 * 10**9


class Trees:
    def __init__(self, tree: StartingTree, hidden: Path) -> None:
        self._tree = tree
        self._start = _sources(tree.files) | {
            name: Source(target, stat.S_IFLNK, 0) for name, target in tree.table.links.items()
        }
        for name in [name for name in self._start if lies_in(name, tree.outputs)]:
            del self._start[name]  # An old output must never be scored.
        folder = hidden / HIDDEN_FILES
        names = listing(folder) if folder.is_dir() else {}
        self._hidden = _sources({name: folder / name for name in names})
        self._unedited = {n: each for n, each in self._start.items() if not tree.is_editable(n)}

    @property
    def has_hidden(self) -> bool:
        return bool(self._hidden or self._tree.table.hide)

    def edited(self, changes: Changes, store: Store) -> Files:
        files = dict(self._start)
        for name in changes.deleted:
            files.pop(name, None)
        for name, blob in changes.files.items():
            mode = 0o755 if blob.executable else 0o644
            files[name] = Source(str(store.verified(blob.digest)), mode, _CHANGED_NS)
        return files

    def built(self, edited: Files, written: Files) -> Files:
        """A build may run edited code, so it cannot change what the agent may not."""
        products = {
            name: source
            for name, source in written.items()
            if name not in self._unedited
            and name not in self._hidden
            and not lies_in(name, self._tree.outputs)
        }
        return {**edited, **self._fitting(products, [*edited, *self._hidden])}

    def outputs(self, written: Files) -> Files:
        """Raises Invalid."""
        found = {n: source for n, source in written.items() if lies_in(n, self._tree.outputs)}
        if any(source.is_link for source in found.values()):
            raise Invalid("it left a link as an output, and not a plain file")
        for output in sorted(self._tree.outputs):
            if not any(lies_in(name, {output}) for name in found):
                others = f", but only {some_of(sorted(written))}" if written else ""
                raise Invalid(f"it did not write {output}{others}")
        return {name: source._replace(may_be_shared=True) for name, source in found.items()}

    def for_the_scorer(self, built: Files, outputs: Files, sees_edits: bool) -> Files:
        own = built if sees_edits else self._unedited
        return {**own, **outputs, **self._hidden}

    def _fitting(self, products: Files, names: list[str]) -> Files:
        """Those that are not in the way of a folder, and have no file in theirs."""
        places = {*self._tree.mounted, *self._tree.outputs}
        taken = {*names, *places}
        folders = {parent for name in taken for parent in parents_of(name)} | places
        return {
            name: source
            for name, source in products.items()
            if name not in folders and not lies_in(name.rpartition("/")[0], taken)
        }


def _sources(files: Mapping[str, Path]) -> dict[str, Source]:
    return {
        name: Source(str(path), 0o755 if path.stat().st_mode & 0o100 else 0o644, _AT_THE_START_NS)
        for name, path in files.items()
    }
