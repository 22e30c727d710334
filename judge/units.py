"""Durations and sizes, as people type and read them."""

import math
import re

KB, MB, GB = 2**10, 2**20, 2**30

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_SECONDS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
    }.items()
    for name in names.split()
}
_LONGEST_S = 366 * 86400
_BYTES = {"": 1, "k": KB, "m": MB, "g": GB, "t": 2**40}


def parse_duration(value: object) -> float:
    """Seconds from `90`, `"90s"`, `"1h30m"` or `"2 hours"`. Raises ValueError for all else."""
    text = str(value).strip().lower()
    if re.fullmatch(_NUMBER, text):
        text += "s"
    part = rf"{_NUMBER}\s*([a-z]+)\s*"
    parts = re.findall(part, text) if re.fullmatch(f"(?:{part})+", text) else []
    if not parts or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"{value!r} is not a duration. Write it like 90s, 30m, 1h30m or 2 hours.")
    seconds = math.fsum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not 0 < seconds <= _LONGEST_S:
        raise ValueError(f"{value!r} must be longer than zero and at most a year.")
    return seconds


def format_duration(seconds: float) -> str:
    """The inverse of `parse_duration`, to the second; to two digits below ten seconds."""
    if seconds < 10:
        return f"{round(seconds, 3):.2g}s"
    minutes, secs = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return "".join(f"{n}{unit}" for n, unit in ((hours, "h"), (minutes, "m"), (secs, "s")) if n)


def parse_size(value: object) -> int:
    """Bytes from `"512MB"` or `"2G"`, in powers of 1024. A bare number is ambiguous: refused."""
    match = re.fullmatch(rf"{_NUMBER}\s*(?:([kmgt])(?:i?b)?|b)", str(value).strip().lower())
    size = float(match[1]) * _BYTES[match[2] or ""] if match else 0
    if not 1 <= size < 2**60:
        raise ValueError(f'{value!r} is not a size. Write it like "512MB" or "4GB".')
    return int(size)


def format_size(size: int) -> str:
    for unit, name in ((GB, "GB"), (MB, "MB"), (KB, "KB")):
        if size >= unit:
            return f"{size / unit:.4g}{name}"
    return f"{size}B"
