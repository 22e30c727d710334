"""EurekAgent's `grade_submission` and `is_better`."""

import itertools
import json

from judge.evaluator import Invalid, Score, Submission
from judge.formats.judges import finite, load

FILE = "submission.json"

_PLAIN_COPY = f"/tmp/{FILE}"
_LADDER = (-1e9, -1e3, -2.0, -0.5, 0.0, 0.01, 0.4, 1.0, 2.5, 10.0, 1e3, 1e6, 1e9)


class Evaluator:
    def __init__(self, probing: bool = False) -> None:
        self._module = load("evaluate.py")
        self._probing = probing

    def __call__(self, submission: Submission) -> Score:
        if self._probing:
            return Score(0, self._direction())
        answer = submission.json(FILE)
        if not isinstance(answer, dict):
            raise Invalid(f"{FILE} must hold one JSON object")
        with open(_PLAIN_COPY, "w") as file:  # Without a BOM, which `json.load` refuses.
            json.dump(answer, file)
        context = {"workspace_root": str(submission.path), "approach_id": "envlab", "metadata": {}}
        result = self._module.grade_submission(_PLAIN_COPY, context)
        words = "\n".join(str(result[key]) for key in ("message", "error") if result.get(key))
        if not result.get("valid", result.get("correct", True)):  # Whatever score it carries.
            raise Invalid(words or "the evaluator refused it")
        metrics = finite(result.get("public_metrics"))
        metrics |= finite({"opt_target_met": result.get("opt_target_met")})
        return Score(result["score"], words, metrics)

    def _direction(self) -> str:
        for name in ("grade_submission", "is_better"):
            if not hasattr(self._module, name):
                raise Invalid(f"it must define {name}")
        pairs = list(itertools.combinations(_LADDER, 2))
        higher_wins = {bool(self._module.is_better(high, low)) for low, high in pairs}
        lower_wins = {bool(self._module.is_better(low, high)) for low, high in pairs}
        if (True in higher_wins) == (True in lower_wins):
            raise Invalid(
                "is_better is non-monotonic, as for the closest to a target. EnvLab needs one that "
                "prefers higher scores, or lower ones."
            )
        return "maximize" if True in higher_wins else "minimize"
