"""Chosen files of running containers, as a layer for another one."""

import posixpath
import tarfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from envkernel.sandbox.base import BadLayer, SandboxError
from envkernel.sandbox.docker import layers
from judge.tasks.container import Artifact
from judge.units import format_size


def pack(sources: Sequence[tuple[str, Artifact]], workdir: str, layer: Path, limit: int) -> None:
    """`sources` has each artifact's container.

    Links are left out. One could lead the tests to their own answers, or a later file elsewhere.
    """
    try:
        with tarfile.open(layer, "w") as archive:
            for container, artifact in sources:
                path = posixpath.normpath(posixpath.join(workdir, artifact.path))
                for member, content in layers.read(container, path):
                    within = posixpath.relpath(f"/{member.name}", path)
                    if member.issym() or _is_excluded(within, artifact.exclude):
                        continue
                    if member.islnk() and member.linkname not in archive.getnames():
                        continue
                    if archive.offset + member.size > limit:
                        raise BadLayer(f"the artifacts are larger than {format_size(limit)}")
                    archive.addfile(member, content)
    except tarfile.TarError as error:  # A file changed its size while it was read.
        raise SandboxError(f"The artifacts could not be read: {error}") from None


def _is_excluded(name: str, patterns: Sequence[str]) -> bool:
    """As by `tar --exclude`: a pattern may match any run of a path's parts."""
    parts = name.split("/")
    runs = ["/".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)]
    plain = [pattern.removeprefix("./").rstrip("/") for pattern in patterns]
    return name != "." and any(fnmatchcase(run, pattern) for run in runs for pattern in plain)
