"""The evaluator. It runs in a sandbox of its own, and no session can read this folder."""

from judge import Invalid, Score, Submission

TARGET = 42


def evaluate(submission: Submission) -> Score:
    answer = submission.json("answer.json")  # Invalid if missing, malformed or non-finite.
    if isinstance(answer, bool) or not isinstance(answer, (int, float)):
        raise Invalid("answer.json must hold one number")
    return Score(abs(answer - TARGET), feedback="distance to the target")
