"""A run's options by the names that users know, and the request that they make for a supervisor."""

import os
from collections.abc import Mapping
from typing import Any

_GROUPS = {
    "options": (
        "rounds",
        "approaches",
        "prepare_time",
        "propose_time",
        "implement_time",
        "prompts",
        "practice",
        "playbook",
        "round_time",
        "trials",
        "trials_time",
        "trial_look",
        "trial_physics",
    ),
    "world": ("episodes", "steps", "layouts", "physics", "look", "renderer", "role"),
    "policy": ("cooldown", "max_submissions", "feedback", "snapshot_every"),
    "probe": (
        "inject",
        "inject_name",
        "inject_dir",
        "tools",
        "effort",
        "temperature",
        "explore",
        "nudge",
        "reflect_every",
    ),
}


def request_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Request`. An option that is None was not given."""
    request = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in options.items()
        if value is not None and (name, value) != ("trials", False)
    }
    for group, names in _GROUPS.items():
        request[group] = {name: request.pop(name) for name in names if name in request}
    return request | {"params": dict(request.get("params", {}))}
