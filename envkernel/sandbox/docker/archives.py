"""Files for the engine, as a tar archive. They become root's, and readable by any user."""

import io
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

Files = Mapping[str, Path | str]
"""By their path in the archive: a host file, a host folder with all that it holds, or a text."""


@contextmanager
def archive_of(
    files: Files, whole_folders: bool = True, more: Sequence[tarfile.TarInfo] = ()
) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for entry in more:
                archive.addfile(entry)
            for name, content in files.items():
                if isinstance(content, Path):
                    archive.add(content, name, whole_folders, filter=_for_anyone)
                else:
                    entry = tarfile.TarInfo(name)
                    entry.size = len(content.encode())
                    archive.addfile(entry, io.BytesIO(content.encode()))
        file.seek(0)
        yield file


def _for_anyone(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry
