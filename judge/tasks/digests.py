"""Digests of a task's files. A large folder is read once, and afterwards only listed."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from judge.cache import remembered
from judge.errors import BadInput, LabError
from judge.files import CLUTTER
from judge.progress import tell
from judge.units import MB, format_size

Listing = Mapping[str, os.stat_result]

_LARGE = 32 * MB
_MANY = 1000
_SETTLED_NS = 50_000_000


def listing(
    root: Path, skip: Callable[[str], bool] = lambda _: False, follow_links: bool = False
) -> Listing:
    """Every file and link below a folder, by its path within it."""

    def below(prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        with os.scandir(root / prefix) as entries:
            wanted = [e for e in entries if e.name not in CLUTTER and not skip(prefix + e.name)]
        for entry in wanted:
            if entry.is_dir(follow_symlinks=follow_links):
                yield from below(f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry.stat(follow_symlinks=follow_links)

    try:
        return dict(sorted(below("")))
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None


def folder_digest(root: Path, files: Listing) -> str:
    """Of the names and the contents, wherever the folder lies."""
    size = sum(info.st_size for info in files.values())
    if size < _LARGE and len(files) < _MANY:
        return _read(root, files)

    def read() -> str:
        if size > 16 * _LARGE:
            tell(f"Reading {root} once, for its digest ({format_size(size)}).")
        return _read(root, files)

    # File times are coarse: a file written just now could change without showing it.
    if time.time_ns() - max(info.st_ctime_ns for info in files.values()) > _SETTLED_NS:
        stamps = (f"{n}\0{i.st_size} {i.st_mtime_ns} {i.st_ctime_ns}" for n, i in files.items())
        key = hashlib.sha256(os.fsencode("\0".join([str(root), *stamps]))).hexdigest()
        with suppress(OSError, LabError):  # With no cache it is only slower.
            return str(remembered("digests", key, read))
    return read()


def path_digest(path: Path, skip: Callable[[str], bool] = lambda _: False) -> str:
    """Of a file or a folder. Links count as what they lead to."""
    if path.is_dir():
        return folder_digest(path, listing(path, skip, follow_links=True))
    return folder_digest(path, {"": path.stat()})


def file_digest(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def _read(root: Path, files: Listing) -> str:
    digest = hashlib.sha256()
    for name, info in files.items():
        digest.update(os.fsencode(name) + b"\0")
        if stat.S_ISREG(info.st_mode):
            digest.update(file_digest(root / name))
        elif stat.S_ISLNK(info.st_mode):
            digest.update(hashlib.sha256(os.fsencode(os.readlink(root / name))).digest())
    return digest.hexdigest()
