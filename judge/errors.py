"""The errors that reach a user as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class LabError(Exception):
    """Something could not be done. The message names the cause."""


class BadInput(LabError):
    """What the user gave is wrong. The message names the file or the option, and the cause."""


class MachineFault(LabError):
    """The host could not do its part, through no fault of the agent's."""


class ProviderFault(LabError):
    """A model's provider would not answer."""


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely misspells, if any is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    choices = sorted(choices)
    match = nearest(word, choices)
    return f"Did you mean '{match}'?" if match else f"Choose from: {', '.join(choices)}."
