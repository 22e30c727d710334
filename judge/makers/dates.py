"""Read a column of dates by a list of formats, each with a year. Nothing is guessed."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from judge.evaluator import Invalid
from judge.harness.tables import marks_of

_DAYS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"]
_DAYS += ["%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"]
_MONTHS = ["%Y %m", "%m %Y", "%Y %b", "%b %Y", "%b %y"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"]
_YEAR_FIRST = {"%d %m %y": "%y %m %d", "%m %d %y": "%y %m %d", "%d %b %y": "%y %b %d"}
_MONTH = r"(0?[1-9]|1[0-2])"
_YEAR = r"(1[89]|20)\d\d"
_LONGEST_WITHOUT_A_CENTURY = 50
_REMEDY = "Write dates like 2026-03-31"


def plain_times(column: list[str], name: str) -> list[str]:
    """Numbers as they are, and dates in ISO 8601, whose texts sort by time. Raises Invalid."""
    if blank := column.count(""):
        raise Invalid(f"'{name}' is blank in {blank} rows, which cannot be placed in time")
    texts = sorted(set(column))
    if marks_of(texts) and not _are_months(texts):
        if padded := [text for text in texts if re.fullmatch(r"0\d{5}(\d\d)?", text)]:
            raise Invalid(f"{padded[0]!r} under '{name}' could be many dates. {_REMEDY}")
        return [re.sub(r"^0+(?=\d)", "", text) for text in column]
    times = _iso(texts) or _by_format(texts, name)
    are_days = all(time.time() == datetime.min.time() for time in times)
    plain = {t: str(at.date() if are_days else at) for t, at in zip(texts, times, strict=True)}
    return [plain[text] for text in column]


def _are_months(texts: list[str]) -> bool:
    """Like 1.2018, or 2018.10 after 2018.9. As numbers they would be out of order."""
    if all(re.fullmatch(rf"{_MONTH}[.,]{_YEAR}", text) for text in texts):
        return True
    are_late = any(re.search(r"[.,]1\d$", text) for text in texts)
    return are_late and all(re.fullmatch(rf"{_YEAR}[.,]{_MONTH}", text) for text in texts)


def _iso(texts: list[str]) -> list[datetime] | None:
    try:
        times = [datetime.fromisoformat(text) for text in texts]
        return [at.astimezone(UTC).replace(tzinfo=None) if at.tzinfo else at for at in times]
    except (ValueError, OverflowError):
        return None


def _by_format(texts: list[str], name: str) -> list[datetime]:
    words = list(map(_words, texts))
    readings = {form: _read(words, form) for form in _DAYS + _MONTHS}
    whole = {form: times for form, times in readings.items() if len(times) == len(texts)}
    if not whole:
        odd = texts[max(map(len, readings.values()))]
        raise Invalid(
            f"{odd!r:.40} under '{name}' is no date with a year, or unlike the rest. {_REMEDY}"
        )
    form, times = next(iter(whole.items()))
    if any(other != times for other in whole.values()):
        raise Invalid(f"'{name}' could be day first or month first. {_REMEDY}")
    if "%y" in form and not _is_the_year_sure(words, form, times):
        raise Invalid(f"the year in {texts[0]!r} under '{name}' is not certain. {_REMEDY}")
    return times


def _words(text: str) -> str:
    """With spaces between the parts, three letters for a month, and a quarter's first month."""
    text = re.sub(r"(?i)q([1-4])", lambda quarter: f" {3 * int(quarter[1]) - 2} ", text)
    text = re.sub(r"(?<=[A-Za-z]{3})[A-Za-z]+", "", text)
    return re.sub(r"[-./,\s]+", " ", text).strip()


def _read(words: list[str], form: str) -> list[datetime]:
    """Up to the first that does not fit."""
    times = []
    for text in words:
        if (time := _parse(text, form)) is None:
            break
        times.append(time)
    return times


def _parse(text: str, form: str) -> datetime | None:
    for clock in _CLOCKS:
        if clock.count(":") == text.count(":"):
            with suppress(ValueError):
                return datetime.strptime(text, form + clock)
    return None


def _is_the_year_sure(words: list[str], form: str, times: list[datetime]) -> bool:
    """Two digits may be a day. They are the year if that packs the dates closer together."""
    span = max(times) - min(times)
    if max(times).year - min(times).year > _LONGEST_WITHOUT_A_CENTURY:
        return False
    if form == "%b %y":
        days = _read([f"2000 {each}" for each in words], "%Y %b %d")
        months = span.days / 30.5
        return len(days) < len(words) or months < min((max(days) - min(days)).days, 4 * len(words))
    others = _read(words, _YEAR_FIRST[form]) if form in _YEAR_FIRST else []
    return len(others) < len(words) or span < max(others) - min(others)
