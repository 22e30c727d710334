"""What only root can do in a writable container. It runs there: chores.py NAME ARGUMENT..."""

import json
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator

_POLL_S = 0.1
_QUIET_POLLS = 3
_MOST_POLLS = 100


def own(owner: str, *folders: str) -> None:
    """A new owner also clears the setuid bits."""
    uid, gid = map(int, owner.split(":"))
    for folder in folders:
        for path in (folder, *_below(folder)):
            os.lchown(path, uid, gid)


def seed(source: str, target: str) -> None:
    """Copy what the image has in its working folder, with its owners, beside what is there."""
    if not os.path.isdir(source):
        return
    folders = [(source, target)]
    for path in _below(source):
        copy = target + path[len(source) :]
        info = os.lstat(path)
        if copy == f"{target}/task.md" and os.path.isfile(copy):  # The image's own comes first.
            os.unlink(copy)
        if os.path.lexists(copy) or not os.path.isdir(os.path.dirname(copy)):
            continue
        if stat.S_ISDIR(info.st_mode):
            os.mkdir(copy)
            folders.append((path, copy))
        elif stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            shutil.copyfile(path, copy, follow_symlinks=False)
            _liken(path, copy)
    for pair in folders:
        _liken(*pair)


def remove(listing: str) -> None:
    """`listing` is a JSON file of paths. A folder whose path ends in / is only emptied."""
    with open(listing) as file:
        paths = json.load(file)
    discard(*paths)


def discard(*paths: str) -> None:
    for path in paths:
        is_emptied = path.endswith("/") and os.path.isdir(path)
        for each in [path + name for name in os.listdir(path)] if is_emptied else [path]:
            if os.path.isdir(each) and not os.path.islink(each):
                shutil.rmtree(each, ignore_errors=True)
            elif os.path.lexists(each):
                os.unlink(each)


def settle() -> None:
    """Wait until what was started in the background has loaded. Then print /etc/hosts."""
    quiet = 0
    for _ in range(_MOST_POLLS):
        others = {name for name in os.listdir("/proc") if name.isdigit()} - {"1", str(os.getpid())}
        quiet = 0 if any(map(_is_busy, others)) else quiet + 1
        if quiet == _QUIET_POLLS:
            break
        time.sleep(_POLL_S)
    with open("/etc/hosts", errors="replace") as hosts:
        print(hosts.read())


def _is_busy(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2][:1] in (b"R", b"D")
    except OSError:
        return False


def _below(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        yield from (os.path.join(parent, name) for name in (*folders, *names))


def _liken(model: str, copy: str) -> None:
    info = os.lstat(model)
    os.lchown(copy, info.st_uid, info.st_gid)
    shutil.copystat(model, copy, follow_symlinks=False)


if __name__ == "__main__":
    chores = {"own": own, "seed": seed, "remove": remove, "discard": discard, "settle": settle}
    chores[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
