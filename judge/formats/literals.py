"""Read the settings that a Python script passes on, without running it."""

import ast
import inspect
import os
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from judge.errors import BadInput
from judge.text import read_text

UNKNOWN = "\0"
"""It stands for whatever only running the script would tell, alone or as a part of a text."""

_TIDIERS: dict[str, Callable[[str], str]] = {
    "dedent": textwrap.dedent,
    "cleandoc": inspect.cleandoc,
    "str": str,
    "Path": str,
    "open": str,
}
_MOST_STEPS = 10_000
_LONGEST_TEXT = 1_000_000


class Script:
    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            self._nodes = list(ast.walk(ast.parse(read_text(file))))
        except (SyntaxError, ValueError, RecursionError) as error:
            raise BadInput(f"{file}: not valid Python: {error}") from None
        self._steps = 0

    def setting(self, name: str) -> object:
        """What it gives as an argument, a key or an attribute of that name, or None.

        A path comes as a text, relative to the script's folder.
        """
        return self._first_of(self._passed(name))

    def variable(self, name: str) -> object:
        """What it assigns to that name, or None."""
        return self._first_of(ast.Name(name) for _ in self._assigned(name))

    def _first_of(self, given: Iterator[ast.expr]) -> object:
        try:
            return next((self._value(each, ()) for each in given), None)
        except RecursionError:
            return UNKNOWN

    def _passed(self, name: str) -> Iterator[ast.expr]:
        for node in self._nodes:
            match node:
                case ast.keyword(key, value) if key == name:
                    yield value
                case ast.Assign([ast.Subscript(slice=ast.Constant(key))], value) if key == name:
                    yield value
                case ast.Assign([ast.Attribute(attr=key)], value) if key == name:
                    yield value
                case ast.Dict(keys, values):
                    for each, value in zip(keys, values, strict=True):
                        if isinstance(each, ast.Constant) and each.value == name:
                            yield value

    def _assigned(self, name: str) -> Iterator[ast.expr]:
        for node in self._nodes:
            match node:
                case ast.Assign([ast.Name(target)], value) if target == name:
                    yield value
                case ast.AnnAssign(ast.Name(target), _, ast.expr() as value) if target == name:
                    yield value

    def _variable(self, name: str, within: tuple[str, ...]) -> object:
        """One that is assigned twice depends on the path that the script takes."""
        if name == "__file__":
            return self._file.name
        assigned = list(self._assigned(name))
        if len(assigned) != 1 or name in within:
            return UNKNOWN
        value = assigned[0]
        for node in self._nodes:
            match node:
                case ast.AugAssign(ast.Name(target), operator, more) if target == name:
                    value = ast.BinOp(value, operator, more)
        return self._value(value, (*within, name))

    def _value(self, node: ast.expr, within: tuple[str, ...]) -> object:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return UNKNOWN
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return -number
            case ast.Name(name):
                return self._variable(name, within)
            case ast.BinOp(left, ast.Add(), right):
                return _sum(self._value(left, within), self._value(right, within))
            case ast.Dict(keys, values) if all(keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return {self._text(key, within): self._value(value, within) for key, value in pairs}
            case ast.Call(ast.Name("dict"), [], keywords) if all(each.arg for each in keywords):
                return {each.arg: self._value(each.value, within) for each in keywords}
        return self._text_or_path(node, within)

    def _text(self, node: ast.expr, within: tuple[str, ...]) -> str:
        value = self._value(node, within)
        if isinstance(value, dict) or len(str(value)) > _LONGEST_TEXT:
            return UNKNOWN
        return str(value)

    def _text_or_path(self, node: ast.expr, within: tuple[str, ...]) -> str:
        text = partial(self._text, within=within)
        match node:
            case ast.JoinedStr(parts):
                return "".join(map(text, parts))
            case ast.FormattedValue(value, -1, None):
                return text(value)
            case ast.BinOp(left, ast.Div(), right):
                return _joined(self._value(left, within), self._value(right, within))
            case ast.Attribute(path, "parent"):
                return _joined(text(path), "..")
            case ast.Call(ast.Attribute(target, method), []):
                return self._called(method, text(target))
            case ast.Call(ast.Name(function) | ast.Attribute(attr=function), [argument]):
                if function in _TIDIERS:
                    return _TIDIERS[function](text(argument))
        return UNKNOWN

    def _called(self, method: str, target: str) -> str:
        if method in ("strip", "lstrip", "rstrip"):
            return str(getattr(target, method)())
        if method in ("resolve", "absolute"):
            return target
        if method in ("read", "read_text") and UNKNOWN not in target:
            folder = self._file.parent.resolve()
            file = (folder / target).resolve()
            if file.is_relative_to(folder) and file.is_file():
                return read_text(file)
        return UNKNOWN


def _joined(folder: object, name: object) -> str:
    if isinstance(folder, str) and isinstance(name, str) and UNKNOWN not in folder + name:
        return os.path.normpath(os.path.join(folder, name))
    return UNKNOWN


def _sum(left: object, right: object) -> object:
    if isinstance(left, int | float) and isinstance(right, int | float):
        return left + right
    if isinstance(left, str) and isinstance(right, str) and len(left + right) <= _LONGEST_TEXT:
        return left + right
    return UNKNOWN
