"""A sandbox's files, reached through a descriptor of its root.

No link is ever followed: on the host, one would be resolved against the host's root.
"""

import os
import shutil
import socket
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from envkernel.sandbox.base import CHANNELS, File, SandboxError
from judge.files import Entry, Refused


class RootFS:
    def __init__(self, fd: int) -> None:
        self.fd = fd
        self._exposed: dict[Path, int] = {}

    def bind(self, name: str) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX)
        with self._folder(CHANNELS) as folder:
            listener.bind(f"/proc/self/fd/{folder}/{name}")
        return listener

    def hold_socket(self, name: str) -> int | None:
        """A descriptor of a socket in CHANNELS, which no later rename can change."""
        with self._folder(CHANNELS) as folder:
            try:
                fd = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
            except FileNotFoundError:
                return None
        if not stat.S_ISSOCK(os.fstat(fd).st_mode):
            os.close(fd)
            raise SandboxError(f"{CHANNELS}/{name} is not a socket.")
        return fd

    def expose(self, name: str, host_path: Path) -> bool:
        if (fd := self.hold_socket(name)) is None:
            return False
        self._withdraw(host_path)
        host_path.symlink_to(f"/proc/{os.getpid()}/fd/{fd}")
        self._exposed[host_path] = fd
        return True

    def write(self, files: Mapping[str, File], folder: str) -> None:
        for name, file in files.items():
            path = f"{folder}/{name}"
            with file.source.open("rb") as source, self.create(path, file.executable) as target:
                shutil.copyfileobj(source, target)

    @contextmanager
    def create(self, name: str, executable: bool) -> Iterator[BinaryIO]:
        path = PurePosixPath(name)
        with self._folder(path.parent, create=True) as parent:
            with suppress(FileNotFoundError):
                os.unlink(path.name, dir_fd=parent)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            fd = os.open(path.name, flags, 0o755 if executable else 0o644, dir_fd=parent)
            with os.fdopen(fd, "wb") as file:
                yield file

    def read(self, path: str, limit: int) -> bytes:
        with self._folder(PurePosixPath(path).parent) as parent:
            info = os.lstat(PurePosixPath(path).name, dir_fd=parent)
            with Entry(path, info, parent).open() as file:
                data = file.read(limit + 1)
        if len(data) > limit:
            raise SandboxError(f"{path} is larger than {limit:,} bytes.")
        return data

    def close(self) -> None:
        for host_path in list(self._exposed):
            self._withdraw(host_path)
        fd = self.fd
        self.fd = -1
        os.close(fd)

    def _withdraw(self, host_path: Path) -> None:
        host_path.unlink(missing_ok=True)
        if host_path in self._exposed:
            os.close(self._exposed.pop(host_path))

    @contextmanager
    def _folder(self, path: str | PurePosixPath, create: bool = False) -> Iterator[int]:
        fd = -1
        try:
            fd = os.dup(self.fd)
            for part in PurePosixPath("/", path).parts[1:]:
                if part == "..":
                    raise Refused("it goes through '..'")
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=fd)
                inner = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=fd)
                os.close(fd)
                fd = inner
            yield fd
        except (OSError, Refused) as error:
            raise SandboxError(f"{path} in the sandbox cannot be used: {error}") from None
        finally:
            if fd >= 0:
                os.close(fd)
