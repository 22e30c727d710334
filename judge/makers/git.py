"""Read a commit out of a repository, without a checkout and without its hooks or filters."""

import posixpath
import subprocess
from pathlib import Path
from typing import NamedTuple

from judge.errors import BadInput, LabError

_LINK = "120000"
_SUBMODULE = "160000"
_EXECUTABLE = "100755"


class Entry(NamedTuple):
    mode: str
    blob: str


Tree = dict[str, Entry]


class Repository:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.left_out: set[str] = set()
        """Submodules, and links to anything but a file of the tree."""
        if not path.is_dir() or self._try("rev-parse", "--git-dir") is None:
            raise BadInput(f"{path} is not a git repository on this machine. Clone it first.")

    def commit_and_parent(self, name: str) -> tuple[str, str]:
        """Of a merge, the first parent."""
        found = self._try("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if found is None:
            raise BadInput(f"{self._path} has no commit '{name}'.")
        if (parent := self._try("rev-parse", "--verify", f"{found.decode().strip()}^")) is None:
            raise BadInput(f"{name} has no parent here, so there is nothing to start from.")
        return found.decode().strip(), parent.decode().strip()

    def messages(self, commit: str, parent: str) -> list[str]:
        """Its own, and of a merge those of the commits that it brings in, oldest first."""
        merged = self._git("rev-list", "--reverse", "--no-merges", f"{parent}..{commit}").decode()
        return [
            self._git("cat-file", "commit", each).decode(errors="replace").partition("\n\n")[2]
            for each in dict.fromkeys([commit, *merged.split()])
        ]

    def tree(self, commit: str) -> Tree:
        """A link is the file that it leads to."""
        tree = {}
        for line in self._git("ls-tree", "-rz", "--full-tree", commit).split(b"\0")[:-1]:
            about, _, name = line.decode(errors="surrogateescape").partition("\t")
            tree[name] = Entry(*about.split()[::2])
        files = {name: e for name, e in tree.items() if e.mode not in (_LINK, _SUBMODULE)}
        for name in tree.keys() - files.keys():
            to = self._git("cat-file", "blob", tree[name].blob) if tree[name].mode == _LINK else b""
            target = posixpath.join(posixpath.dirname(name), to.decode(errors="replace"))
            if found := files.get(posixpath.normpath(target)):
                files[name] = found
        self.left_out |= tree.keys() - files.keys()
        return {
            name: files[name] for name in sorted(files) if not {"..", ".git"} & set(name.split("/"))
        }

    def check_out(self, tree: Tree, folder: Path) -> None:
        folder.mkdir(parents=True)
        wanted = "".join(f"{entry.blob}\n" for entry in tree.values()).encode()
        blobs = self._git("cat-file", "--batch", given=wanted)
        at = 0
        for name, entry in tree.items():
            start = blobs.index(b"\n", at) + 1
            end = start + int(blobs[at:start].split()[-1])
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(blobs[start:end])
            (folder / name).chmod(0o755 if entry.mode == _EXECUTABLE else 0o644)
            at = end + 1

    def _git(self, *args: str, given: bytes = b"") -> bytes:
        try:
            argv = ["git", "-C", str(self._path), *args]
            done = subprocess.run(argv, input=given, capture_output=True)
        except FileNotFoundError:
            raise BadInput("git is not installed.") from None
        if done.returncode:
            raise LabError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def _try(self, *args: str) -> bytes | None:
        try:
            return self._git(*args)
        except BadInput:
            raise
        except LabError:
            return None
