"""Whether a gain is more than noise: the paired test, and what it says in words."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, FiniteFloat

from judge.text import format_figure
from judge.verdict import Direction

Outcome = Literal["confirmed", "unconfirmed", "worse"]
Step = Literal["choose", "test", "holdout"]

USUAL_REPEATS = 10
FINALISTS = 3
GRADINGS_OF_A_FINALIST = 3

_MOST_REPEATS = 10_000
_ROUNDING = 1e-12
"""Scores that differ by less than this share of their size are equal."""
_MAY_BE_PINNED = 6
"""So many times less noise than the start had, if chance cannot explain it, is a pinned seed."""
_SURELY_PINNED = 50
"""So many times less is one with any number of pairs."""
_LUCKIEST = 5
"""The standard deviations that the best of a million seeds would gain."""

NOTES = {
    "unchanged": "No valid submission differs from the starting files.",
    "turned-invalid": "Some of the fresh gradings gave no score, which bars a confirmation.",
    "repeats-exactly": "The score repeats exactly, so there is no interval. One fixed seed or one "
    "fixed set of cases cannot tell luck from merit.",
    "pinned-seed": "The submission varies far less with the seed than the starting files do. "
    "It may have pinned its seed, and a lucky seed is no gain.",
    "beyond-luck": "But this gain is larger than the luckiest seed would give.",
    "no-start": "The starting files have no score, so the first valid submission stands for them.",
    "episodes": "An episode replays exactly, so this cannot tell a better player from an easier "
    "layout. Use --practice with --trials.",
    "repeated": "This run has been tested before. Testing until a gain is confirmed finds luck.",
    "edits-scorer": "The submission changes a file that a scoring command names.",
    "edits-tests": "The submission changes a file of tests, or one that steers their runner.",
    "private-worse": "The private score is no better than that of the starting files.",
    "no-private-score": "The holdout gave no score.",
}
"""By the name of the flag."""


class Confirmation(BaseModel):
    """`gain`, `low` and `high` are in the score's unit, and positive is better."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    outcome: Outcome
    gain: FiniteFloat | None = None
    low: FiniteFloat | None = None
    high: FiniteFloat | None = None
    repeats: int = 0
    """The pairs in which both gradings gave a score."""
    invalid: int = 0
    """The fresh gradings of the two that gave none."""
    baseline: FiniteFloat | None = None
    score: FiniteFloat | None = None
    smallest_gain: FiniteFloat | None = None
    """What this test would have confirmed."""
    ratio: FiniteFloat | None = None
    """For wall time: how many times as fast."""
    ratio_low: FiniteFloat | None = None
    ratio_high: FiniteFloat | None = None
    private_baseline: FiniteFloat | None = None
    private_score: FiniteFloat | None = None
    metric: str = "score"
    unit: str = ""
    submission: int | None = None
    """The `seq` of the one that was chosen."""
    flags: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        return [NOTES.get(flag, flag) for flag in self.flags]

    @property
    def sentence(self) -> str:
        if self.baseline is None or self.score is None or self.gain is None:
            return f"No gain in {self.metric} was measured: {self.outcome}."
        before, after = self.apart(self.baseline, self.score)
        change = f"a gain of {format_figure(self.gain, 3)}{self.unit}"
        if self.ratio:
            change = f"{format_figure(self.ratio, 3)} times as fast"
        went = f"{self.metric} went from {before} to {after}, {change}"
        return f"{went} ({self._interval}): {self._verdict}."

    @property
    def private_sentence(self) -> str | None:
        if self.private_baseline is None or self.private_score is None:
            return None
        before, after = self.apart(self.private_baseline, self.private_score)
        return f"On the holdout, in one grading of each, it went from {before} to {after}."

    def as_dict(self) -> dict[str, Any]:
        words = {"sentence": self.sentence, "private_sentence": self.private_sentence}
        return self.model_dump(mode="json") | words | {"notes": self.notes}

    def apart(self, first: float, second: float) -> tuple[str, str]:
        """With four digits, or with as many more as it takes to show how they differ."""
        digits = 4
        if not _are_equal(first, second):
            size = max(abs(first), abs(second)) / abs(first - second)
            digits = max(digits, math.ceil(math.log10(size)) + 2)
        return format_figure(first, digits) + self.unit, format_figure(second, digits) + self.unit

    def flagged(self, *flags: str) -> "Confirmation":
        return self.model_copy(update={"flags": (*self.flags, *flags)})

    def barred(self, flag: str) -> "Confirmation":
        outcome = "unconfirmed" if self.outcome == "confirmed" else self.outcome
        return self.flagged(flag).model_copy(update={"outcome": outcome})

    @property
    def _interval(self) -> str:
        pairs = f"{self.repeats} pairs"
        if "repeats-exactly" in self.flags:
            return f"the same in all {pairs}"
        ends = (self.ratio_low, self.ratio_high) if self.ratio else (self.low, self.high)
        low, high = (format_figure(end or 0, 3) for end in ends)
        return f"95% interval {low} to {high}, {pairs}"

    @property
    def _verdict(self) -> str:
        if self.outcome != "unconfirmed" or not self.smallest_gain or (self.low or 0) > 0:
            return self.outcome
        smallest = format_figure(self.smallest_gain, 2) + self.unit
        return f"unconfirmed, and the smallest gain that this test could confirm is {smallest}"


class Pair(NamedTuple):
    """Two scores on one seed."""

    start: float
    submission: float


def compare(pairs: Sequence[Pair], direction: Direction, is_a_time: bool = False) -> Confirmation:
    """The mean paired gain with its 95% t interval. Times are compared by their logarithms."""
    if len(pairs) < 2:
        return Confirmation(outcome="unconfirmed", repeats=len(pairs))
    if is_a_time:
        return _compare_times(pairs)
    before = [pair.start for pair in pairs]
    after = [pair.submission for pair in pairs]
    sign = 1 if direction == "maximize" else -1
    gains = [0.0 if _are_equal(*pair) else sign * (pair.submission - pair.start) for pair in pairs]
    gain = fmean(gains)
    margin = margin_of(stdev(gains), len(pairs))
    found = Confirmation(
        outcome=_outcome(gain, margin),
        gain=gain,
        low=gain - margin,
        high=gain + margin,
        repeats=len(pairs),
        baseline=fmean(before),
        score=fmean(after),
        smallest_gain=margin,
    )
    if _are_equal(*before):
        return found.flagged("repeats-exactly") if _are_equal(*after) else found
    if not _has_stopped_varying(before, after):
        return found
    if gain > _LUCKIEST * stdev(before):
        return found.flagged("pinned-seed", "beyond-luck")
    return found.barred("pinned-seed")


def margin_of(deviation: float, pairs: int) -> float:
    """Half of the 95% interval, for gains with this standard deviation."""
    from scipy.special import stdtrit

    return float(stdtrit(pairs - 1, 0.975)) * deviation / math.sqrt(pairs)


def gradings_in(repeats: int, has_holdout: bool) -> int:
    """The most that a confirmation makes."""
    tested = FINALISTS * GRADINGS_OF_A_FINALIST + 2 * repeats if repeats else 0
    return tested + (2 if has_holdout else 0)


def check_repeats(repeats: int) -> int:
    if repeats != 0 and not 2 <= repeats <= _MOST_REPEATS:
        raise ValueError(f"it must be from 2 to {_MOST_REPEATS:,}, or 0 for no confirmation.")
    return repeats


def _compare_times(pairs: Sequence[Pair]) -> Confirmation:
    gains = [math.log(pair.start / pair.submission) for pair in pairs]
    gain = fmean(gains)
    margin = margin_of(stdev(gains), len(pairs))
    baseline = math.exp(fmean(math.log(pair.start) for pair in pairs))

    def seconds_saved(log_ratio: float) -> float:
        return baseline * (1 - math.exp(-log_ratio))

    return Confirmation(
        outcome=_outcome(gain, margin),
        gain=seconds_saved(gain),
        low=seconds_saved(gain - margin),
        high=seconds_saved(gain + margin),
        repeats=len(pairs),
        baseline=baseline,
        score=baseline * math.exp(-gain),
        smallest_gain=seconds_saved(margin),
        ratio=math.exp(gain),
        ratio_low=math.exp(gain - margin),
        ratio_high=math.exp(gain + margin),
    )


def _outcome(gain: float, margin: float) -> Outcome:
    if gain > margin:
        return "confirmed"
    return "worse" if gain < -margin else "unconfirmed"


def _are_equal(*scores: float) -> bool:
    return math.isclose(min(scores), max(scores), rel_tol=_ROUNDING)


def _has_stopped_varying(before: list[float], after: list[float]) -> bool:
    """A GPU or the scorer leaves some noise. A loss that shrank with its noise is not pinned."""
    from scipy.special import fdtri

    freedom = len(before) - 1
    by_chance = math.sqrt(fdtri(freedom, freedom, 0.9999))
    times_less = min(max(_MAY_BE_PINNED, by_chance), _SURELY_PINNED)
    shrunk = min(1.0, max(map(abs, after)) / max(map(abs, before)))
    return stdev(after) <= shrunk * stdev(before) / times_less
