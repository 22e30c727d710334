"""Notebook parameters: which values a ledger can hold, and finding those of bare papermill."""

import ast
import json
from contextlib import suppress
from typing import Any

from judge.units import KB

_MAX_DEPTH = 32
_UNREADABLE = (SyntaxError, ValueError, TypeError, MemoryError, RecursionError)


def as_parameter(value: Any, depth: int = 0) -> Any:
    """The value as plain JSON. Raises ValueError or TypeError if it has no such form."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {str(key): as_parameter(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_parameter(item, depth + 1) for item in value]
    return json.loads(json.dumps(value, allow_nan=False))


def papermill_parameters(code: str) -> dict[str, Any]:
    """The values in the cell that `papermill -p` injects. They are parsed, never evaluated."""
    values: dict[str, Any] = {}
    if not code.startswith("# Parameters\n") or len(code) > 64 * KB:
        return values
    with suppress(*_UNREADABLE):
        for statement in ast.parse(code).body:
            match statement:
                case ast.Assign(targets=[ast.Name(name)], value=value):
                    with suppress(*_UNREADABLE):
                        values[name] = as_parameter(ast.literal_eval(value))
    return values
