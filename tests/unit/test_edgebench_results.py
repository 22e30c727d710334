"""What EdgeBench's result.json becomes."""

import json

import pytest

from judge import Invalid
from judge.formats.judges.edgebench import Evaluator
from judge.verdict import MAX_FEEDBACK


def judged(text, scale=None):
    return Evaluator("true", False, 1, "minimize", scale).judge(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "left no /opt/sforge/result.json"),
        ("", "not a JSON object"),
        ("[3]", "not a JSON object"),
        ('{"summary": "crashed"}', "finite number\ncrashed"),
        ('{"score": NaN}', "finite number"),
        ('{"score": "3"}', "finite number"),
        ('{"score": true}', "finite number"),
        ('{"score": 3, "valid": false, "summary": "overlaps"}', "^overlaps$"),
    ],
)
def test_without_a_valid_number_there_is_no_score(text, words):
    with pytest.raises(Invalid, match=words):
        judged(text)


def test_beyond_the_end_of_a_scale_the_raw_score_still_ranks():
    scale = {"kind": "log_min", "baseline": 100, "expert": 10}
    good, better = (judged(json.dumps({"score": raw}), scale) for raw in (5, 4))
    assert good.value == better.value == 100
    assert better.rank > good.rank


def test_feedback_is_bounded_and_has_only_what_sforge_shows():
    check = {"name": "case", "status": "FAILED", "message": "too\nslow", "expected": "secret"}
    result = {"score": 1, "summary": "s" * 10**5, "details": [check] * 5000 + ["odd"]}
    feedback = judged(json.dumps(result)).feedback
    assert len(feedback) < MAX_FEEDBACK
    assert "5000 of 5000 checks failed" in feedback
    assert "[FAILED] case: too slow" in feedback
    assert "secret" not in feedback
