"""Agents and sandboxes register through entry points, so that other packages can add theirs."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points


def registered(group: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in _all().select(group=group)}


@cache
def _all() -> EntryPoints:
    # One scan of the installed packages, which is slow, serves every group.
    found = entry_points()
    return EntryPoints(entry for group in found.groups for entry in found.select(group=group))
