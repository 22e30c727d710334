"""Means over tasks and seeds with their intervals, and the best of several tries."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from judge.errors import BadInput

Array = NDArray[np.float64]

LEVEL = 0.95
_RESAMPLES = 2000


class Mean(NamedTuple):
    value: Array
    low: Array
    high: Array
    resamples: Array
    """A row for each resample. With one run there are none, and the interval is NaN."""


def mean_over_tasks(
    values: ArrayLike, tasks: ArrayLike, within: tuple[float, float] = (0, 100)
) -> Mean:
    """`values` has a row for each run. Each task counts once, however many runs it has.

    The bootstrap draws tasks, and then runs within each task. It is seeded.
    """
    rows = np.asarray(values, dtype=float)
    _, group, sizes = np.unique(np.asarray(tasks), return_inverse=True, return_counts=True)
    mean = (1 / sizes[group] / len(sizes)) @ rows
    within = min(within[0], rows.min(initial=np.inf)), max(within[1], rows.max(initial=-np.inf))
    if len(rows) == 1:
        return Mean(mean, mean * np.nan, mean * np.nan, rows[:0])
    random = np.random.default_rng(0)
    drawn = random.multinomial(len(sizes), [1 / len(sizes)] * len(sizes), _RESAMPLES)
    weights = np.zeros((_RESAMPLES, len(rows)))
    for task, size in enumerate(sizes):
        runs = random.multinomial(drawn[:, task] * size, [1 / size] * size)
        weights[:, group == task] = runs / size / len(sizes)
    # A plain bootstrap of three runs covers three times in four. Student's t says by how much.
    n = len(sizes) if len(sizes) > 1 else len(rows)
    upper = (1 + LEVEL) / 2
    widening = stdtrit(n - 1, upper) / ndtri(upper) * math.sqrt(n / (n - 1))
    resamples = (mean + widening * (weights @ rows - mean)).clip(*within)
    low, high = np.quantile(resamples, [1 - upper, upper], axis=0)
    return Mean(mean, low, high, resamples)


def chance_of_mean(differences: ArrayLike) -> float:
    """How often random signs give paired differences a mean as far from 0. It is seeded."""
    values = np.asarray(differences, dtype=float)
    signs = np.random.default_rng(0).choice([-1, 1], (_RESAMPLES, len(values)))
    return float(np.mean(abs(signs @ values) >= abs(values.sum()) - 1e-9))


def expected_best(scores: Sequence[float], k: int) -> float:
    """The mean, over all ways to choose `k` of the scores, of the highest one chosen."""
    if not 1 <= k <= len(scores):
        raise BadInput(f"The best of {k} needs k from 1 to the {len(scores)} scores.")
    ways = math.comb(len(scores), k)
    return math.fsum(u * (math.comb(i, k - 1) / ways) for i, u in enumerate(sorted(scores)))


def held_at(x: ArrayLike, y: ArrayLike, grid: ArrayLike) -> Array:
    """A step function: the last `y` whose `x` is not beyond each point, and 0 before the first."""
    steps = np.concatenate([[0.0], np.asarray(y, dtype=float)])
    return steps[np.searchsorted(np.asarray(x, dtype=float), np.asarray(grid), side="right")]
