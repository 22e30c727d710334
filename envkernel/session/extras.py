"""What a run adds to a session beyond its task, as a probe does. By default, nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Command(NamedTuple):
    help: str
    script: str


@dataclass(frozen=True)
class Extras:
    scripts: Mapping[str, str] = field(default_factory=dict)
    """By their paths in a new workspace."""
    commands: Mapping[str, Command] = field(default_factory=dict)
    """More of `lab`'s, by name."""
    prompt: str = ""
    first_turn: str = ""
    remark: Callable[[], str | None] | None = None
    """Asked each time that a model has been shown some output. An answer is passed on to it."""
