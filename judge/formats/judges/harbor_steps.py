"""Harbor's tasks with steps. The metrics have each graded step's rewards, as STEP/KEY."""

import math
from typing import Any

from judge.evaluator import Invalid, Score, Submission
from judge.formats.judges.harbor import NoReward, Rewards, overall, run_tests

_PROGRESS = "steps.json"
_AT_THE_START: dict[str, Any] = {"step": 0, "phase": "working", "earlier": {}}


class Evaluator:
    def __init__(self, steps: list[dict[str, Any]], strategy: str) -> None:
        self._steps = steps
        self._strategy = strategy

    def __call__(self, submission: Submission) -> Score:
        has_progress = (submission.path / _PROGRESS).exists()
        progress = submission.json(_PROGRESS) if has_progress else _AT_THE_START
        graded = self._by_step(progress["earlier"])
        step = self._steps[progress["step"]]
        name = step["name"]
        if progress["phase"] == "over":
            return self._after_stopping(graded, name)
        is_closing = progress["phase"] == "closing"
        try:
            rewards = run_tests(submission, f"steps/{name}/tests", step["timeout"], step["env"])
        except (NoReward, Invalid):
            if is_closing and graded and self._strategy == "mean":
                return self._after_stopping(graded, name)
            raise
        graded[name] = rewards
        misses = any(rewards.get(key, -math.inf) < least for key, least in step["least"].items())
        left = 0 if misses and is_closing else len(self._steps) - len(graded)
        return self._score(graded, left, f"The step '{name}' earns {overall(rewards):g}.")

    def _after_stopping(self, graded: dict[str, Rewards], name: str) -> Score:
        if not graded or (self._strategy == "final" and name not in graded):
            raise NoReward(f"The step '{name}' has no reward.")
        return self._score(graded, 0, f"The task stopped at the step '{name}'.")

    def _score(self, graded: dict[str, Rewards], left: int, feedback: str) -> Score:
        """Steps that are still to come count as 0, so that no early verdict is the run's best."""
        counted = [*graded.values(), *({} for _ in range(left))]
        if self._strategy == "final":
            counted = counted[-1:]
        keys = dict.fromkeys(key for rewards in counted for key in rewards)
        means = {key: sum(each.get(key, 0) for each in counted) / len(counted) for key in keys}
        metrics = {f"{name}/{key}": each[key] for name, each in graded.items() for key in each}
        return Score(overall(means) if means else 0, feedback, metrics | {"steps_left": left})

    def _by_step(self, metrics: dict[str, float]) -> dict[str, Rewards]:
        found: dict[str, Rewards] = {step["name"]: {} for step in self._steps}
        for label, value in metrics.items():
            name, slash, key = label.partition("/")
            if slash:
                found[name][key] = value
        return {name: rewards for name, rewards in found.items() if rewards}
