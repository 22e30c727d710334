"""Grade a step function for the first autocorrelation inequality."""

import math

import numpy as np
from numpy.typing import NDArray

from judge import Invalid, Score, Submission

MAX_STEPS = 100_000
MAX_COLUMNS = 1400

Array = NDArray[np.float64]


def evaluate(submission: Submission) -> Score:
    """Return the peak of the normalised autoconvolution."""
    heights = _read(submission)
    n = len(heights)
    peak = int(_autoconvolution(heights).argmax())
    # The FFT finds the peak; a direct sum keeps the FFT's rounding out of the score.
    window = heights[max(0, peak - n + 1) : peak + 1]
    return Score(
        2 * n * math.fsum(window * window[::-1]) / math.fsum(heights) ** 2,
        feedback=f"n = {n}; the convolution peaks at index {peak}",
        metrics={"steps": n},
    )


def figure(submission: Submission) -> str:
    """Draw a valid solution as SVG: its heights, and their convolution with themselves."""
    heights = _read(submission)
    n = len(heights)
    curve = _autoconvolution(heights)
    # A few spikes would flatten everything else on a linear scale.
    roots = np.sqrt(heights)
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 560" font-family="sans-serif" '
        'font-size="13" fill="#0f172a"><rect width="800" height="560" fill="#fff"/>'
        '<text x="420" y="34" font-size="18" text-anchor="middle">'
        f"{n:,} steps, peak {curve.max():.9f}</text>"
        + _panel(roots, 80, "#2563eb", "Relative height (square-root scale)", ("0", f"{n - 1}"))
        + _panel(curve, 340, "#ea580c", "Normalised autoconvolution", ("0", f"{2 * n - 2}"))
        + "</svg>"
    )


def _autoconvolution(heights: Array) -> Array:
    n = len(heights)
    return np.fft.irfft(np.fft.rfft(heights / heights.sum(), 2 * n) ** 2)[:-1] * 2 * n


def _read(submission: Submission) -> Array:
    """Return the heights over their maximum, so that no scale can overflow or underflow."""
    answer = submission.json("solution.json")
    values = answer.get("values") if isinstance(answer, dict) else None
    if not isinstance(values, list):
        raise Invalid('solution.json must hold an object with a list called "values"')
    if not 1 <= len(values) <= MAX_STEPS:
        raise Invalid(f'solution.json: "values" needs 1 to {MAX_STEPS} entries, not {len(values)}')
    for i, value in enumerate(values):
        # isinstance would let booleans through.
        if type(value) not in (int, float) or value < 0:
            raise Invalid(f"solution.json: values[{i}] must be a non-negative number")
    heights = np.array(values, dtype=np.float64)
    if not heights.any():
        raise Invalid("solution.json: at least one value must be positive")
    return heights / float(heights.max())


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
