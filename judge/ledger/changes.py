"""A submission to a repository's task: the files that differ from the start, and those deleted."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from judge.evaluator import Invalid
from judge.files import Entry, Refused, lies_in, parents_of, walk
from judge.ledger.freeze import SETTLED_NS, store_entries
from judge.ledger.store import Blob, Store, Tree
from judge.tasks.repository import CHANGES, StartingTree
from judge.units import MB

_SIGNS_OF_A_CACHE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


class Changes(NamedTuple):
    files: Tree
    deleted: list[str]

    @classmethod
    def of(cls, store: Store, digest: str) -> Self:
        files = dict(store.tree(digest))
        return cls(files, json.loads(store.get(files.pop(CHANGES).digest))["deleted"])

    @property
    def paths(self) -> list[str]:
        return sorted([*self.files, *self.deleted])

    def put(self, store: Store) -> str:
        """Durably. The files are in the store already."""
        listed = store.put(json.dumps({"deleted": self.deleted}).encode())
        digest = store.put_tree({**self.files, CHANGES: Blob(listed)})
        store.sync(digest)
        return digest


class Frozen(NamedTuple):
    digest: str
    not_counted: list[str] = []  # noqa: RUF012 - it is never changed.
    """Files of the start that have been changed, and may not be."""


class ChangeFinder:
    """It remembers which files were unchanged, so that a later look need not read them."""

    def __init__(self, tree: StartingTree) -> None:
        self._tree = tree
        self._unchanged: dict[str, tuple[int, int]] = {}

    def freeze(self, folder: Path, store: Store, limit: int) -> Frozen:
        """`folder` is a workspace, or a submission that was written out. Raises Invalid."""
        seen: set[str] = set()
        not_counted: list[str] = []
        files = store_entries(self._changed(folder, seen, not_counted), store, limit)
        listed = deletions_in(folder)
        absent = [name for name in self._tree.files if name not in seen]
        deleted = []
        for name in absent if listed is None else listed.intersection(absent):
            if self._tree.is_editable(name):
                deleted.append(name)
            elif not self._tree.is_fixed(name):
                not_counted.append(name)
        self._require_room(files, set(deleted))
        return Frozen(Changes(files, sorted(deleted)).put(store), sorted(not_counted))

    def _changed(self, folder: Path, seen: set[str], not_counted: list[str]) -> Iterator[Entry]:
        tree = self._tree
        for entry in walk(folder, prune=self._is_left_out):
            name = entry.path
            if entry.is_folder and not entry.problem:
                continue
            if name not in tree.files:
                if tree.is_editable(name) and not tree.is_ignored(name):
                    yield entry
                continue
            seen.add(name)
            if self._is_unchanged(entry) or tree.is_fixed(name):
                continue
            if tree.is_editable(name):
                yield entry
            else:
                not_counted.append(name)

    def _is_left_out(self, folder: Entry) -> bool:
        if folder.path in self._tree.folders:
            return False
        if self._tree.is_fixed(folder.path) or self._tree.is_ignored(folder.path, is_folder=True):
            return True
        name = folder.path.rpartition("/")[2]
        signs = (f"{name}/{sign}" for sign in _SIGNS_OF_A_CACHE)
        return any(
            os.access(sign, os.F_OK, dir_fd=folder.folder_fd, follow_symlinks=False)
            for sign in signs
        )

    def _is_unchanged(self, entry: Entry) -> bool:
        stamp = entry.stat.st_ino, entry.stat.st_ctime_ns
        if self._unchanged.get(entry.path) == stamp:
            return True
        is_settled = time.time_ns() - entry.stat.st_ctime_ns > SETTLED_NS
        if not _is_a_copy(entry, self._tree.files[entry.path]):
            return False
        if is_settled:
            self._unchanged[entry.path] = stamp
        return True

    def _require_room(self, files: Tree, deleted: set[str]) -> None:
        """A new file cannot take the place of a folder that stays, nor a folder that of a file."""
        new = [name for name in files if name not in self._tree.files]
        if not new:
            return
        staying = {*self._tree.files, *self._tree.table.links, *self._tree.mounted} - deleted
        folders = {parent for name in staying for parent in parents_of(name)}
        for name in new:
            if name in folders or lies_in(name, staying):
                raise Invalid(f"{name} takes the place of something that may not be edited")
            if ".git" in name.casefold().split("/"):
                raise Invalid(f"{name} has a name that git keeps for itself")


def deletions_in(folder: Path) -> set[str] | None:
    """Those of a submission that was written out. None for any other folder. Raises Invalid."""
    for entry in walk(folder, [CHANGES]):
        try:
            with entry.open() as file:
                return set(map(str, json.loads(file.read(16 * MB))["deleted"]))
        except (Refused, ValueError, LookupError, TypeError, RecursionError):
            raise Invalid(f"{CHANGES} is not a list of deleted files") from None
    return None


def _is_a_copy(entry: Entry, original: Path) -> bool:
    known = original.stat()
    if known.st_size != entry.stat.st_size or bool(known.st_mode & 0o100) != entry.executable:
        return False
    try:
        with entry.open() as theirs, original.open("rb") as ours:
            while chunk := ours.read(MB):
                if theirs.read(MB) != chunk:
                    return False
    except Refused:
        return False
    return True
