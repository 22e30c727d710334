"""Other tools' evaluators, as ours. They run in a judge sandbox, on the standard library alone."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Mapping
from types import ModuleType

from judge.evaluator import Invalid, is_finite

_COPY = "/tmp/source"


def load(file: str) -> ModuleType:
    """From a copy of hidden/source, since evaluators write beside themselves."""
    shutil.copytree("source", _COPY, dirs_exist_ok=True)
    os.chdir(_COPY)
    sys.path.insert(0, _COPY)
    os.environ["PYTHONPATH"] += os.pathsep + _COPY
    spec = importlib.util.spec_from_file_location("evaluation_module", f"{_COPY}/{file}")
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def require_a_program(text: str, name: str) -> None:
    if not text.strip():
        raise Invalid(f"{name} is empty")
    if name.endswith(".py"):
        try:
            compile(text, name, "exec")
        except (SyntaxError, ValueError) as error:
            raise Invalid(f"{name} is not Python: {error}") from None


def finite(metrics: object) -> dict[str, float]:
    items = metrics.items() if isinstance(metrics, Mapping) else ()
    return {str(name): float(value) for name, value in items if is_finite(value)}


def as_script(path: str) -> list[str]:
    """By the interpreter of its first line, or else by bash. It need not be executable."""
    choose = 'read -r line < "$0"; case $line in "#!"*) exec ${line#??} "$0";; esac; exec bash "$0"'
    return ["/bin/sh", "-c", choose, path]
