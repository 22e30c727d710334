"""Text from outside: read it as people save it, and show it without obeying it."""

import codecs
import re
from pathlib import Path

from judge.errors import BadInput

_COLOUR = re.compile(r"\x1b\[[0-9;]*m|\x1b\[0?K|\x1b\[\?25[hl]|\x1b\(B")
"""With what compilers and progress bars send beside it."""
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def read_text(path: Path) -> str:
    """Read a user's file, in UTF-8 or UTF-16, with or without a BOM, with any line ends."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return re.sub(r"\r\n?", "\n", data.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}: line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def printable(text: str) -> str:
    """Drop colours and spell out other control characters, so a terminal cannot act on them."""
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def csv_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def shorten(text: str, limit: int) -> str:
    """Cut the middle out of a text that is longer than `limit`, and say so."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters cut] {text[-half:]}"


def format_score(score: float | None) -> str:
    return "none" if score is None else f"{score:.13g}"


def format_figure(number: float, digits: int) -> str:
    """To so many significant digits, with 1100 in place of 1.1e+03."""
    return f"{float(f'{number:.{digits}g}'):.15g}"


def format_cost(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if usd >= 0.1 or usd == 0 else f"${usd:.2g}"
