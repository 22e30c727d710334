"""Read scores over time from a CSV file, as people and spreadsheets save one."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from judge.errors import BadInput
from judge.evaluator import Invalid
from judge.harness.tables import NO_VALUE, SEPARATORS, decode, numbered_rows

_NUMBERS = ("hours", "score")
_NAMES = ("model", "task", "seed")
_NO_VALUE = NO_VALUE | {"none", "\N{EM DASH}"}
_UNIT = re.compile(r"\s*[(\[].*")

Row = tuple[int, list[str]]
"""With its line."""


def read_scores(path: Path) -> pd.DataFrame:
    """`hours` and `score` (NaN where blank), with `model`, `task` and `seed` if it has them."""
    try:
        header, rows = _table(unicodedata.normalize("NFKC", decode(path.read_bytes())))
        cells = [(line, _cells(line, row, header)) for line, row in rows if _names(row) != header]
        if not cells:
            raise ValueError("it has no rows below its header.")
        _require_one_decimal_mark([(n, row[name]) for n, row in cells for name in _NUMBERS])
        return pd.DataFrame([row | _numbers(line, row) for line, row in cells])
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except Invalid as error:
        raise BadInput(f"{path}: {error}.") from None
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from None


def _table(text: str) -> tuple[list[str], Iterator[Row]]:
    """The header is the first row that has both columns, whatever stands above it."""
    for separator in SEPARATORS:
        rows = ((line, row) for line, row in numbered_rows(text, separator) if "".join(row).strip())
        for _, row in rows:
            header = _names(row)
            if set(_NUMBERS) <= set(header):
                if twice := [name for name in (*_NUMBERS, *_NAMES) if header.count(name) > 1]:
                    raise ValueError(f"it has two columns named '{twice[0]}'.")
                return header, rows
    begins = f"It begins: {text.strip().splitlines()[0]!r:.100}" if text.strip() else "It is empty."
    raise ValueError(f"no row names the columns 'hours' and 'score'. {begins}")


def _names(row: list[str]) -> list[str]:
    """`Score (%)` is `score`."""
    return [_UNIT.sub("", cell).strip(" \t#\ufeff").casefold() for cell in row]


def _cells(line: int, row: list[str], header: list[str]) -> dict[str, str]:
    if "".join(row[len(header) :]).strip():
        raise ValueError(
            f"line {line} has {len(row)} cells, and the header {len(header)}. "
            "A number with a decimal comma needs quotes, or semicolons between the cells."
        )
    cells = dict(zip(header, (" ".join(cell.split()) for cell in row), strict=False))
    cells = {name: cells.get(name, "") for name in (*_NAMES, *_NUMBERS) if name in header}
    if blank := [name for name in ("model", "task", "hours") if cells.get(name) == ""]:
        raise ValueError(f"line {line} has no {blank[0]}.")
    return cells


def _require_one_decimal_mark(cells: list[tuple[int, str]]) -> None:
    commas = [(line, text) for line, text in cells if "," in text]
    like_thousands = all(re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text) for _, text in commas)
    if commas and (like_thousands or any("." in text for _, text in cells)):
        raise ValueError(
            f"line {commas[0][0]}: the comma in {commas[0][1]!r} could mark decimals or thousands. "
            "Use one decimal mark throughout, and none for thousands."
        )


def _numbers(line: int, row: dict[str, str]) -> dict[str, float]:
    hours = _number(line, "hours", row["hours"].casefold().removesuffix("h"))
    if hours < 0:
        raise ValueError(f"line {line}: the hours are negative.")
    is_blank = row["score"].casefold() in _NO_VALUE
    score = math.nan if is_blank else _number(line, "score", row["score"].removesuffix("%"))
    return {"hours": hours, "score": score}


def _number(line: int, column: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))):
            return number
    except ValueError:
        pass
    raise ValueError(f"line {line}: {text!r:.40} under '{column}' is not a number.")
