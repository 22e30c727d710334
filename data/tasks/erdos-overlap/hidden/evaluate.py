"""Grade a step function for the minimum overlap problem of Erdős."""

import math

import numpy as np
from numpy.typing import NDArray

from judge import Invalid, Score, Submission

MAX_STEPS = 100_000
MAX_COLUMNS = 1400
SUM_TOLERANCE = 1e-9  # Per step.

Array = NDArray[np.float64]


def evaluate(submission: Submission) -> Score:
    """Return the largest overlap of h with a shifted copy of 1 - h."""
    heights = _read(submission)
    n = len(heights)
    shift = int(_overlaps(heights).argmax()) - (n - 1)
    # The FFT finds the shift; a direct sum keeps the FFT's rounding out of the score.
    i = np.arange(max(0, -shift), min(n, n - shift))
    return Score(
        2 * math.fsum(heights[i + shift] * (1 - heights[i])) / n,
        feedback=f"n = {n}; the overlap is largest at shift {shift}",
        metrics={"steps": n},
    )


def figure(submission: Submission) -> str:
    """Draw a valid solution as SVG: its heights, and its overlap at every shift."""
    heights = _read(submission)
    n = len(heights)
    overlaps = _overlaps(heights)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 560" font-family="sans-serif" '
        'font-size="13" fill="#0f172a"><rect width="800" height="560" fill="#fff"/>'
        '<text x="420" y="34" font-size="18" text-anchor="middle">'
        f"{n:,} steps, largest overlap {overlaps.max():.9f}</text>"
        + _panel(heights, 80, "#2563eb", "Height by step", ("0", f"{n - 1}"))
        + _panel(overlaps, 340, "#ea580c", "Overlap by shift", (f"{1 - n}", f"{n - 1}"))
        + "</svg>"
    )


def _overlaps(heights: Array) -> Array:
    """Return the overlap at each shift from 1 - n to n - 1."""
    n = len(heights)
    spectrum = np.fft.rfft(heights, 2 * n) * np.fft.rfft(1 - heights[::-1], 2 * n)
    return np.fft.irfft(spectrum)[:-1] * 2 / n


def _read(submission: Submission) -> Array:
    answer = submission.json("solution.json")
    values = answer.get("values") if isinstance(answer, dict) else None
    if not isinstance(values, list):
        raise Invalid('solution.json must hold an object with a list called "values"')
    if not 1 <= len(values) <= MAX_STEPS:
        raise Invalid(f'solution.json: "values" needs 1 to {MAX_STEPS} entries, not {len(values)}')
    for i, value in enumerate(values):
        # isinstance would let booleans through.
        if type(value) not in (int, float) or not 0 <= value <= 1:
            raise Invalid(f"solution.json: values[{i}] must be a number from 0 to 1")
    return _balanced(np.array(values, dtype=np.float64))


def _balanced(heights: Array) -> Array:
    """Remove rounding error from the sum, staying in [0, 1], so the tolerance earns nothing."""
    n, total = len(heights), float(heights.sum())
    if abs(total - n / 2) > SUM_TOLERANCE * n:
        raise Invalid(f"solution.json: the values must sum to n/2 = {n / 2:g}, not {total!r}")
    if total >= n / 2:
        return heights * (n / 2 / total)
    return 1 - (1 - heights) * (n / 2 / (n - total))


def _panel(values: Array, top: int, colour: str, title: str, ends: tuple[str, str]) -> str:
    """Plot steps, merged if need be into columns that show the mean (dark) and peak (light)."""
    columns = np.array_split(values / values.max(), min(len(values), MAX_COLUMNS))
    edges = np.linspace(70, 770, len(columns) + 1)
    floor = top + 180

    def area(levels: list[float], opacity: float) -> str:
        outline = "".join(
            f"V{floor - 180 * level:.1f}H{edge:.2f}"
            for level, edge in zip(levels, edges[1:], strict=True)
        )
        return f'<path d="M70 {floor}{outline}V{floor}Z" fill="{colour}" opacity="{opacity}"/>'

    return (
        f'<text x="70" y="{top - 12}">{title}</text>'
        f'<rect x="70" y="{top}" width="700" height="180" fill="#f8fafc" stroke="#cbd5e1"/>'
        f"{area([column.max() for column in columns], 0.45)}"
        f"{area([column.mean() for column in columns], 0.6)}"
        f'<g text-anchor="end"><text x="62" y="{top + 5}">{values.max():.4g}</text>'
        f'<text x="62" y="{floor + 4}">0</text><text x="770" y="{floor + 20}">{ends[1]}</text></g>'
        f'<text x="70" y="{floor + 20}">{ends[0]}</text>'
    )
