"""The difference between two stored folders, such as two submissions."""

import difflib
import json
from contextlib import suppress
from typing import Any

from judge.ledger.store import Blob, Store
from judge.text import shorten
from judge.units import KB, format_size

_MOST_FILES = 50
_LARGEST = 512 * KB
_MOST_LINES = 4000
"""difflib's time can grow with the square of this."""


class _NotText(Exception):
    pass


def difference(store: Store, old: str | None, new: str | None) -> list[dict[str, Any]]:
    """Each file that differs, with the `lines` of a unified diff or a `note` on why it has none."""
    before, after = (store.tree(digest) if digest else {} for digest in (old, new))
    names = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    files = []
    for name in names[:_MOST_FILES]:
        note = "added" if name not in before else "removed" if name not in after else ""
        try:
            a, b = (_lines(store, name, tree.get(name)) for tree in (before, after))
            lines = [shorten(line, 500) for line in difflib.unified_diff(a, b, lineterm="")][2:]
            note = note or ("" if lines else "differs only in layout or permissions")
        except _NotText as reason:
            lines = []
            note = ", ".join(filter(None, (note or "changed", str(reason))))
        files.append({"name": name, "lines": lines, "note": note})
    if more := len(names) - len(files):
        files.append({"name": f"and {more:,} more files", "lines": [], "note": ""})
    return files


def _lines(store: Store, name: str, blob: Blob | None) -> list[str]:
    if blob is None:
        return []
    if not store.path(blob.digest).exists():
        raise _NotText("pruned to make room")
    path = store.verified(blob.digest)
    if (size := path.stat().st_size) > _LARGEST:
        raise _NotText(f"too large to compare ({format_size(size)})")
    try:
        lines = path.read_bytes().decode().splitlines()
    except UnicodeDecodeError:
        raise _NotText("not text") from None
    if name.endswith(".json") and len(lines) == 1:  # As programs write it, which shows nothing.
        with suppress(ValueError, RecursionError):
            lines = json.dumps(json.loads(lines[0]), indent=1, ensure_ascii=False).split("\n")
    if len(lines) > _MOST_LINES:
        raise _NotText(f"too long to compare ({len(lines):,} lines)")
    return lines
