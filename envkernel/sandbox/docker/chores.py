"""What only root can do in a writable container. It runs there: chores.py NAME ARGUMENT..."""

import json
import os
import shutil
import stat
import sys
from collections.abc import Iterator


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


def _below(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        yield from (os.path.join(parent, name) for name in (*folders, *names))


def _liken(model: str, copy: str) -> None:
    info = os.lstat(model)
    os.lchown(copy, info.st_uid, info.st_gid)
    shutil.copystat(model, copy, follow_symlinks=False)


if __name__ == "__main__":
    chores = {"own": own, "seed": seed, "remove": remove, "discard": discard}
    chores[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
