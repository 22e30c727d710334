"""What the gradings of the untouched repository have shown."""

import math
from dataclasses import dataclass
from statistics import fmean, median, stdev

from judge.confirmation import margin_of


@dataclass(frozen=True)
class Baseline:
    scores: list[float]
    seconds: list[float]
    """Of each whole grading."""
    longest_s: float
    """The most that the commands of one grading took."""
    unit: str | None
    line: str
    """In which the metric was last read."""
    longer_names: list[str]
    """Those that were printed beside the metric's, and end with it."""
    passing_tests: list[str]
    unsteady_tests: list[str]
    written: set[str]
    private_score: float | None

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def noise(self) -> float:
        """The standard deviation."""
        return stdev(self.scores)

    @property
    def grading_s(self) -> float:
        return median(self.seconds)

    def smallest_gain(self, repeats: int) -> float | None:
        """Where the two sides of a pair have unrelated noise. Seeds that they share do better."""
        return margin_of(self.noise * math.sqrt(2), repeats) if repeats else None
