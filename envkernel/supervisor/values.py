"""Check the values of a run's options. Each raises BadInput."""

import keyword
from typing import Any

from pydantic import TypeAdapter, ValidationError

from envkernel.host.options import OPTIONS, Kind, RunOptions
from envkernel.session.parameters import as_parameter
from judge.errors import BadInput
from judge.units import parse_duration, parse_size
from judge.validation import flag_of, reason_of

_TYPES: dict[Kind, type] = {
    "text": str,
    "integer": int,
    "number": float,
    "switch": bool,
    "pairs": dict,
}


def typed(options: RunOptions) -> RunOptions:
    """Variables and dialogs give every value as text."""
    converted = dict(options)
    for name, value in options.items():
        kind = _TYPES.get(OPTIONS[name].kind)
        if kind is None or type(value) is kind or name == "seed":  # `seed_of` has better words.
            continue
        try:
            converted[name] = TypeAdapter(kind).validate_python(value)
        except ValidationError as invalid:
            raise BadInput(f"{flag_of(name)}: {reason_of(invalid.errors()[0])}") from None
    return RunOptions.of(converted)


def duration(given: str | float | None, what: str) -> float | None:
    try:
        return None if given is None else parse_duration(given)
    except ValueError as error:
        raise BadInput(f"{what}: {error}") from None


def parameters_of(given: dict[str, Any] | None) -> dict[str, Any]:
    return {name: _parameter(name, value) for name, value in (given or {}).items()}


def seed_of(*given: object) -> int | None:
    texts = {str(value).strip() for value in given if value is not None}
    if len(texts) > 1:
        raise BadInput("The seed is given twice, as an option and as a parameter. Give one.")
    for text in texts:
        if not (text.isdecimal() and len(text) < 20 and int(text) < 2**63):
            raise BadInput(f"The seed must be a whole number from 0 to 2**63 - 1, not {text}.")
        return int(text)
    return None


def _parameter(name: str, value: object) -> Any:
    try:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError("its name must be a Python name, such as max_steps")
        return as_parameter(value)
    except ValueError as error:
        raise BadInput(f"The parameter '{name}' cannot be used: {error}.") from None


def size(given: str | int | None, what: str) -> int | None:
    try:
        return None if given is None else parse_size(given)
    except ValueError as error:
        raise BadInput(f"{what}: {error}") from None


def require_positive(options: RunOptions, *names: str) -> None:
    for name in names:
        if name in options and options[name] < 1:
            raise BadInput(f"{flag_of(name)} must be 1 or more.")
