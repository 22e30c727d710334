"""The statistics of a confirmation, and searches simulated through the real procedure."""

import math
import random
from functools import partial

import pytest
from scipy import stats

from envkernel.grading.confirming import Entrant, PairedTest, finalists_of
from judge.confirmation import Pair, compare
from judge.verdict import Verdict

SEARCHES = 1000
SUBMISSIONS = 50
START = Entrant("start", {})
_SKEWED_SD = math.sqrt((math.e - 1) * math.e)
NOISES = {
    "normal": lambda dice: dice.gauss(0, 1),
    "skewed up": lambda dice: dice.lognormvariate(0, 1) / _SKEWED_SD,
    "skewed down": lambda dice: -dice.lognormvariate(0, 1) / _SKEWED_SD,
}


def scored(score):
    return Verdict.invalid("no") if score is None else Verdict.valid(score, "maximize", "", {})


def finish(coroutine):
    """None of these waits for anything, so they need no event loop."""
    with pytest.raises(StopIteration) as stop:
        coroutine.send(None)
    return stop.value.value


def confirm(score_of, finalists, repeats=10, asked=None):
    async def grade(step, entrant, seed):
        if asked is not None:
            asked.append((step, entrant.digest, seed))
        return scored(score_of(entrant.digest))

    test = PairedTest(grade, partial(next, iter(range(10**6))), "maximize")
    return finish(test.run(START, finalists, repeats))


def share_confirmed(noise, gain, kept_for=SUBMISSIONS):
    """A search finds its gain within its first 40 submissions, and keeps it for so many."""
    dice = random.Random(1)
    confirmed = 0
    for _ in range(SEARCHES):
        found_at = dice.randrange(40)
        merit = {str(n): gain for n in range(found_at, found_at + kept_for)}

        def score_of(digest, merit=merit):
            return merit.get(digest, 0) + noise(dice)

        searched = [(Entrant(str(n), {}, n), scored(score_of(str(n)))) for n in range(SUBMISSIONS)]
        confirmed += confirm(score_of, finalists_of(searched, START)).outcome == "confirmed"
    return confirmed / SEARCHES


@pytest.mark.parametrize("noise", NOISES)
def test_luck_is_seldom_confirmed_and_two_standard_deviations_nearly_always(noise):
    luck = share_confirmed(NOISES[noise], gain=0)
    merit = share_confirmed(NOISES[noise], gain=2)
    lone = share_confirmed(NOISES[noise], gain=2, kept_for=1)
    print(f"{noise}: luck {luck:.1%}, a true gain {merit:.1%}, in one submission {lone:.1%}")
    assert luck <= 0.05 < lone
    assert merit >= 0.90


@pytest.mark.parametrize(("direction", "sign"), [("maximize", 1), ("minimize", -1)])
def test_the_interval_is_that_of_a_paired_t_test(direction, sign):
    dice = random.Random(2)
    pairs = [Pair(dice.gauss(5, 1), dice.gauss(5 + 3 * sign, 1)) for _ in range(10)]
    before, after = zip(*pairs, strict=True)
    ends = stats.ttest_rel(after, before).confidence_interval()
    found = compare(pairs, direction)
    assert [found.low, found.high] == pytest.approx(sorted(sign * end for end in ends))
    assert (found.outcome, found.flags) == ("confirmed", ())
    assert compare([Pair(b, a) for a, b in pairs], direction).outcome == "worse"


def test_times_are_compared_as_a_ratio():
    found = compare([Pair(2.0, 1.0), Pair(8.4, 4.0), Pair(3.8, 2.0)], "minimize", is_a_time=True)
    assert found.ratio == pytest.approx((2 * 2.1 * 1.9) ** (1 / 3))
    assert 1 < found.ratio_low < found.ratio < found.ratio_high
    assert 0 < found.low < found.gain < found.high
    assert found.gain == pytest.approx(found.baseline - found.score)
    assert "2 times as fast (95% interval 1.76 to 2.26, 3 pairs): confirmed." in found.sentence


def test_an_unconfirmed_gain_says_what_could_have_been_found():
    found = compare([Pair(1000, 1300), Pair(1100, 900), Pair(1200, 1250)], "maximize")
    assert found.sentence == (
        "score went from 1100 to 1150, a gain of 50 (95% interval -571 to 671, 3 pairs): "
        "unconfirmed, and the smallest gain that this test could confirm is 620."
    )


def test_a_score_that_repeats_exactly_has_no_interval_and_says_so():
    found = compare([Pair(2.635977, 2.635983)] * 4, "maximize")
    assert (found.outcome, found.flags) == ("confirmed", ("repeats-exactly",))
    assert found.sentence.startswith("score went from 2.635977 to 2.635983, a gain of 6e-06 (the")
    assert compare([Pair(0.3, 0.1 + 0.2)] * 4, "maximize").outcome == "unconfirmed"


@pytest.mark.parametrize(
    ("after", "outcome", "flags"),
    [
        (lambda dice: 13.0, "unconfirmed", ("pinned-seed",)),
        (lambda dice: dice.gauss(13, 1e-4), "unconfirmed", ("pinned-seed",)),
        (lambda dice: dice.gauss(13, 0.08), "unconfirmed", ("pinned-seed",)),
        (lambda dice: 100.0, "confirmed", ("pinned-seed", "beyond-luck")),
        (lambda dice: dice.gauss(13, 0.5), "confirmed", ()),
    ],
    ids=[
        "a lucky seed",
        "the same on a GPU",
        "with a noisy scorer",
        "beyond any luck",
        "less noise",
    ],
)
def test_a_submission_that_stops_varying_is_flagged(after, outcome, flags):
    dice = random.Random(3)
    found = compare([Pair(dice.gauss(10, 1), after(dice)) for _ in range(10)], "maximize")
    assert (found.outcome, found.flags) == (outcome, flags)


def test_a_loss_that_shrinks_with_its_noise_is_not_pinned():
    dice = random.Random(4)
    pairs = [Pair(dice.gauss(1, 0.1), dice.gauss(1e-3, 1e-4)) for _ in range(10)]
    assert compare(pairs, "minimize").flags == ()


def test_pairs_share_a_new_seed_and_alternate_and_the_choice_has_other_seeds():
    asked = []
    finalists = [Entrant("lucky", {}, 1), Entrant("good", {}, 2)]
    found = confirm({"start": 0, "lucky": 1, "good": 2}.get, finalists, 4, asked)
    assert (found.submission, found.gain, found.repeats) == (2, 2, 4)
    assert [each for each in asked if each[0] == "test"] == [
        ("test", digest, seed)
        for seed, order in enumerate([("start", "good"), ("good", "start")] * 2, 3)
        for digest in order
    ]


def test_a_grading_that_turns_invalid_bars_a_confirmation():
    scores = iter([0, 5, 5.1, 0.1, 0, None, 5.2, 0])
    found = confirm(lambda _: next(scores), [Entrant("flaky", {}, 1)], 4)
    assert found.low > 0
    assert (found.outcome, found.invalid, found.repeats) == ("unconfirmed", 1, 3)
    assert confirm({"start": 0}.get, [Entrant("broken", {}, 1)]).sentence.startswith("No gain")


def test_sending_the_same_files_again_gains_nothing():
    sent = [("a", 9), ("a", 1), ("b", 6), ("c", 7), ("d", 8), ("start", 99), ("e", None)]
    searched = [(Entrant(digest, {}, n), scored(score)) for n, (digest, score) in enumerate(sent)]
    assert [each.digest for each in finalists_of(searched, START)] == ["d", "c", "b"]
