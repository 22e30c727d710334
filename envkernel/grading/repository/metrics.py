"""Find a metric in what a command has printed: `NAME: 0.31`, `NAME=0.31`, or in JSON."""

import json
import math
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from judge.text import printable

_SPELLINGS = {
    1e-9: "ns nsec nanosecond nanoseconds",
    1e-6: "us µs μs usec microsecond microseconds",
    1e-3: "ms msec millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "min mins minute minutes",
    3600.0: "h hr hrs hour hours",
}
_SECONDS = {unit: seconds for seconds, units in _SPELLINGS.items() for unit in units.split()}
_OTHER_UNITS = r"[kKMGT]i?[Bb]?|B|bytes|m|s/it|it/s"
"""These have more than one meaning, so they are never converted."""
_LARGEST = 1e100
_MOST_NAMES = 50

_BEFORE_A_NAME = r"(?<![\w./@-])"
_AFTER_NO_WORD = r"(?<![^\W\d]{3} )"
"""A unit, such as ms, is shorter."""
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,}|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NO_NUMBER = r"(?i:nan|inf|infinity|null|none)\b"
_VALUE = (
    r"""["']?[ \t]{0,80}[:=][ \t]{0,80}(?:[\w.]{1,20}\(|["'])?"""  # Also tensor(0.31) and "0.31".
    rf"(?P<value>[-+]?(?:{_NUMBER}|{_NO_NUMBER}))"
    rf"(?: ?(?P<unit>{_OTHER_UNITS}|{'|'.join(_SECONDS)})\b(?![ \t]?[:=]))?"
    r"(?P<more>(?:[.,/:hm]|min|(?<=[hmn]) (?=\d+(?:\.\d+)? ?[ms]))\d[\w.,/:]{0,20})?"
)
_ANY_METRIC = re.compile(rf"{_BEFORE_A_NAME}(?P<name>[^\W\d][\w./@-]{{0,79}}){_VALUE}")
_JSON_OBJECT = re.compile(r"(?m)^\{(?:.*\}|\n(?:[ \t].*+\n)++\})$")
"""On one line, or indented on several."""


class NoMetric(Exception):
    """The message is a phrase that follows the command's name."""


class Reading(NamedTuple):
    value: float
    unit: str | None
    line: str
    """Where it stood."""

    def in_unit(self, unit: str | None) -> float:
        """Some programs print a number in whichever unit suits it. Raises NoMetric."""
        if unit == self.unit:
            return self.value
        if unit in _SECONDS and self.unit in _SECONDS:
            return self.value * _SECONDS[self.unit] / _SECONDS[unit]
        raise NoMetric(
            f"printed its metric in {self.unit or 'no unit'}, and at the start in "
            f"{unit or 'no unit'}. It must keep to one"
        )


def read_metric(printed: str, name: str) -> Reading:
    """The last value of that very name. Raises NoMetric.

    `train loss` is read as `loss` only if that never stands alone, as after `INFO`.
    """
    text = _plain(printed)
    named = _BEFORE_A_NAME + re.escape(name) + _VALUE
    last = _last(_AFTER_NO_WORD + named, text) or _last(named, text)
    if last is None:
        raise NoMetric(f"printed no {name}")
    if last["more"]:
        raise NoMetric(f"printed {name}, but not as one plain number, such as 1234.5")
    value = _number(last)
    if not math.isfinite(value):
        raise NoMetric(f"printed {name}, but it is not finite")
    if abs(value) > _LARGEST:
        raise NoMetric(f"printed {name}, but it is too large to compute with")
    line = text[: last.start()].rpartition("\n")[2] + text[last.start() :].partition("\n")[0]
    return Reading(value, last["unit"], line.strip())


def metrics_in(printed: str) -> dict[str, float]:
    """The last finite value of each name that has no space in it. The latest names are kept."""
    found: dict[str, float] = {}
    for each in _ANY_METRIC.finditer(_plain(printed)):
        found.pop(each["name"], None)
        if not each["more"] and math.isfinite(value := _number(each)):
            found[each["name"]] = value
    return dict(list(found.items())[-_MOST_NAMES:])


def names_in(printed: str) -> list[str]:
    """For a person to choose from: each name, with the words that stand before it."""
    text = _plain(printed)
    names: dict[str, None] = {}
    end_of_the_last = 0
    for each in _ANY_METRIC.finditer(text):
        before = text[max(end_of_the_last, each.start() - 60) : each.start()]
        words = re.split(r"""[\n|,;:={"']|(?<!\S)[\d.]+ """, before)[-1].lstrip()
        names[words + each["name"]] = None
        end_of_the_last = each.end()
    return list(names)[-_MOST_NAMES:]


def spellings_of(name: str, printed: str) -> list[str]:
    """The name if it stands alone, and the name with each word that stands before it."""
    pattern = rf"(?:(?<![^\W\d])([^\W\d]{{3,40}} ))?{_BEFORE_A_NAME}{re.escape(name)}{_VALUE}"
    return sorted({(each[1] or "") + name for each in re.finditer(pattern, _plain(printed))})


def _last(pattern: str, text: str) -> re.Match[str] | None:
    found = deque(re.finditer(pattern, text), maxlen=1)
    return found[0] if found else None


def _plain(printed: str) -> str:
    """With a line for each value of nested JSON, named by the keys that lead to it."""
    text = printable(printed.replace("\r", "\n"))
    return _JSON_OBJECT.sub(_flattened, text)


def _flattened(found: re.Match[str]) -> str:
    try:
        value = json.loads(found[0])
        is_nested = any(isinstance(each, dict) for each in value.values())
        return "\n".join(_lines_of(value, "")) if is_nested else found[0]
    except (ValueError, RecursionError):
        return found[0]


def _lines_of(table: dict[str, object], prefix: str) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _lines_of(value, f"{prefix}{key} ")
        else:
            yield f"{prefix}{key}: {json.dumps(value, ensure_ascii=False)}"


def _number(found: re.Match[str]) -> float:
    try:
        return float(found["value"].replace(",", ""))
    except ValueError:  # null or None.
        return math.nan
