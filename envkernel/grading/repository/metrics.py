"""Find a metric in what a command has printed: `NAME: 0.31`, `NAME=0.31`, or in JSON."""

import math
import re
from collections import deque
from typing import NamedTuple

from judge.text import printable

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0}
_MOST_NAMES = 50

_BEFORE_A_NAME = r"(?<![\w./@-])"
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,}|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NO_NUMBER = r"(?i:nan|inf|infinity|null|none)\b"
_VALUE = (
    r"""["']?[ \t]{0,80}[:=][ \t]{0,80}(?:[\w.]{1,20}\(|["'])?"""  # Also tensor(0.31) and "0.31".
    rf"(?P<value>[-+]?(?:{_NUMBER}|{_NO_NUMBER}))"
    rf"(?: ?(?P<unit>{'|'.join(_SECONDS)})\b)?"
    r"(?P<more>[.,/:hm]\d[\w.,/:]{0,20})?"
)
_ANY_METRIC = re.compile(rf"{_BEFORE_A_NAME}(?P<name>[^\W\d][\w./@-]{{0,79}}){_VALUE}")


class NoMetric(Exception):
    """The message is a phrase that follows the command's name."""


class Reading(NamedTuple):
    value: float
    unit: str | None
    line: str
    """Where it stood."""

    def in_unit(self, unit: str | None) -> float:
        """Some programs print a time in whichever unit suits it."""
        if unit and self.unit and unit != self.unit:
            return self.value * _SECONDS[self.unit] / _SECONDS.get(unit, 1.0)
        return self.value


def read_metric(printed: str, name: str) -> Reading:
    """The last value of that very name. Raises NoMetric."""
    text = _plain(printed)
    found = deque(re.finditer(_BEFORE_A_NAME + re.escape(name) + _VALUE, text), maxlen=1)
    if not found:
        raise NoMetric(f"printed no {name}")
    (last,) = found
    if last["more"]:
        raise NoMetric(f"printed a {name} that is not one plain number, such as 1234.5")
    value = _number(last)
    if not math.isfinite(value):
        raise NoMetric(f"printed a {name} that is not finite")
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


def _plain(printed: str) -> str:
    return printable(printed.replace("\r", "\n"))


def _number(found: re.Match[str]) -> float:
    try:
        return float(found["value"].replace(",", ""))
    except ValueError:  # null or None.
        return math.nan
