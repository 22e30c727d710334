"""pydantic's errors, in our words."""

import json
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from judge.errors import BadInput


def reason_of(error: ErrorDetails) -> str:
    """Why a value will not do, such as "it must be greater than 0"."""
    return error["msg"].removeprefix("Value error, ").replace("Input should", "it must")


def explain(error: ErrorDetails) -> str:
    """A mistake in a file of keys and values, by its key."""
    key = key_of(error)
    if error["type"] == "missing":
        return f"the key '{key}' is missing."
    if error["type"] == "model_type":
        return f"{key or 'it'} must be a table of keys and values."
    return f"{key or 'it'} cannot be {error['input']!r:.80}: {reason_of(error).rstrip('.')}."


def key_of(error: ErrorDetails) -> str:
    """Such as `judge.timeout`."""
    return ".".join(part for part in error["loc"] if isinstance(part, str))


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def bad_option(invalid: ValidationError) -> BadInput:
    """For a model whose fields are options of a run."""
    error = invalid.errors()[0]
    if not error["loc"]:
        return BadInput(reason_of(error))
    return BadInput(f"{flag_of(str(error['loc'][0]))}: {reason_of(error)}")


def first_mistake(invalid: ValidationError, file: str | Path) -> str:
    """In a JSON file, with its path there: `playbook.json[0]["id"]: Field required`."""
    error = invalid.errors()[0]
    path = "".join(f"[{json.dumps(part)}]" for part in error["loc"])
    return f"{file}{path}: {reason_of(error)}"
