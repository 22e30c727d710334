"""Agents and sandboxes register through entry points, so that other packages can add theirs."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points


def registered(group: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in _all() if entry.group == group}


@cache
def _all() -> list[EntryPoint]:
    # One scan of the installed packages, which is slow, serves every group.
    found = entry_points()
    ours = (group for group in found.groups if group.startswith("envlab."))
    return [entry for group in ours for entry in found.select(group=group)]
