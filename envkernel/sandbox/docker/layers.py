"""A container's changes to its image, as one tar file. The host never unpacks it."""

import io
import json
import os
import posixpath
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from docker.errors import NotFound

from envkernel.sandbox.base import CHANNELS, BadLayer
from envkernel.sandbox.docker.engine import engine
from judge.units import KB

READY = "/.envlab-ready"
"""A container has this once its layer is in. Without it, saving would lose the earlier layer."""
HOSTS = "/etc/hosts"
OURS = (
    *("/opt/envlab", CHANNELS, "/etc/profile.d/zz-envlab.sh", READY, HOSTS),
    *("/dev", "/proc", "/sys"),
)

_DELETED = ".envlab-deleted"
_ADDED = 1
_REMOVED = 2
_MOST_REQUESTS = 80
"""Each takes the engine some 30 ms. Beyond this, reading the whole container is quicker."""

Members = Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]


def save(container: str, layer: Path, workdir: str, mounts: Sequence[str]) -> None:
    """The working folder is a mount, which the engine sees no changes in. So it is saved whole."""
    changes = {each["Path"]: each["Kind"] for each in engine().api.diff(container) or ()}
    if READY not in changes:
        return
    apart = (*OURS, *mounts)
    parents = {posixpath.dirname(path) for path in changes}
    changes = {path: kind for path, kind in sorted(changes.items()) if not _lies_in(path, apart)}
    deleted = [path for path, kind in changes.items() if kind == _REMOVED]
    kept = {path: kind for path, kind in changes.items() if kind != _REMOVED}
    partial = layer.with_name(f".{layer.name}.{os.urandom(4).hex()}")
    try:
        with tarfile.open(partial, "w") as archive:
            archive.addfile(*_note(_DELETED, json.dumps([*deleted, f"{workdir}/"])))
            for members in (_changed(container, kept, parents, apart), read(container, workdir)):
                for member, content in members:
                    archive.addfile(member, content)
        partial.replace(layer)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def unpacking(
    layer: Path | None, apart: Sequence[str], folders: Sequence[str], hosts: str | None
) -> Iterator[tuple[list[str], IO[bytes]]]:
    """What to delete, and then what to unpack, with nothing below `apart`. Raises BadLayer."""
    deleted: list[str] = []
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for folder in folders:
                archive.addfile(open_folder(folder))
            try:
                for member, content in _stored(layer) if layer else ():
                    if member.name == _DELETED and content:
                        deleted = [str(path) for path in json.load(content)]
                    elif not _lies_in(posixpath.normpath(f"/{member.name}"), (*OURS, *apart)):
                        archive.addfile(member, content)
            except (tarfile.TarError, ValueError, TypeError):
                raise BadLayer("container.tar is not a container's snapshot") from None
            if hosts:
                archive.addfile(*_note(HOSTS[1:], hosts))
            archive.addfile(*_note(READY[1:], ""))
        file.seek(0)
        wanted = (path for path in deleted if not _lies_in(path.rstrip("/"), (*OURS, *apart)))
        yield [path for path in wanted if path not in apart], file


def _changed(
    container: str, kinds: dict[str, int], parents: set[str], apart: Sequence[str]
) -> Members:
    """A new folder comes whole. Of one that only holds changes, just its own entry is wanted."""
    whole = {
        path
        for path, kind in kinds.items()
        if (kind == _ADDED or path not in parents) and not any(_lies_in(at, [path]) for at in apart)
    }
    wanted = [path for path in kinds if posixpath.dirname(path) not in whole]
    if len(wanted) > _MOST_REQUESTS:
        with _stream(f"/containers/{container}/export") as archive:
            yield from (each for each in _members(archive) if f"/{each[0].name}" in kinds)
        return
    for path in wanted:
        for each in read(container, path):
            yield each
            if path not in whole:
                break


def read(container: str, path: str) -> Members:
    try:
        with _stream(f"/containers/{container}/archive", path=path) as archive:
            for member, content in _members(archive):
                parent = posixpath.dirname(path).lstrip("/")
                member.name = posixpath.join(parent, member.name)
                if member.islnk():
                    member.linkname = posixpath.join(parent, member.linkname)
                # A long name is in these too, and they would win.
                stale = ("path", "linkpath", "atime", "ctime")
                member.pax_headers = {k: v for k, v in member.pax_headers.items() if k not in stale}
                yield member, content
    except NotFound:  # It has gone since the listing.
        return


@contextmanager
def _stream(route: str, **parameters: str) -> Iterator[tarfile.TarFile]:
    """The client's own calls could not hang up early."""
    api = engine().api
    plain = {"Accept-Encoding": "identity"}  # Compressing would take most of the time.
    with api.get(
        api._url(route), params=parameters, headers=plain, stream=True, timeout=api.timeout
    ) as answer:
        api._raise_for_status(answer)
        with tarfile.open(fileobj=answer.raw, mode="r|", bufsize=64 * KB) as archive:
            yield archive


def _stored(layer: Path) -> Members:
    with tarfile.open(layer, "r|") as archive:
        yield from _members(archive)


def _members(archive: tarfile.TarFile) -> Members:
    for member in archive:
        if not (member.ischr() or member.isblk()):
            yield member, archive.extractfile(member) if member.isfile() else None


def open_folder(path: str) -> tarfile.TarInfo:
    """One in which any user may write."""
    member = tarfile.TarInfo(path.strip("/"))
    member.type = tarfile.DIRTYPE
    member.mode = 0o777
    return member


def _note(name: str, text: str) -> tuple[tarfile.TarInfo, IO[bytes]]:
    member = tarfile.TarInfo(name)
    member.size = len(text)
    return member, io.BytesIO(text.encode())


def _lies_in(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)
