"""Harbor's tests, on a copy of the container."""

import json
import math
from statistics import fmean

from judge.evaluator import Execution, Score, Submission
from judge.formats.judges import as_script, finite

_LOGS = "/logs/verifier"
_JSON = f"{_LOGS}/reward.json"
_TEXT = f"{_LOGS}/reward.txt"


class Evaluator:
    def __init__(self, timeout: float, has_tests: bool = False) -> None:
        """`has_tests` is for a verifier whose image holds them."""
        self._has_tests = has_tests
        self._timeout = timeout

    def __call__(self, submission: Submission) -> Score:
        """The agent hears nothing that the tests print, which may quote them."""
        fresh = {_LOGS: None} if self._has_tests else {"/tests": "tests", _LOGS: None}
        ran = submission.run(
            as_script("/tests/test.sh"), timeout=self._timeout, lend=fresh, read=[_JSON, _TEXT]
        )
        print(ran.stdout[-2000:], ran.stderr[-2000:])
        rewards = _rewards(ran)
        reward = rewards["reward"] if "reward" in rewards else fmean(rewards.values() or [math.nan])
        if ran.refused_hosts and not reward > 0:
            hosts = ",".join(ran.refused_hosts)
            raise RuntimeError(
                f"The tests failed, and could not reach a host. Try --allow-host {hosts}"
            )
        if not rewards:
            raise RuntimeError(f"tests/test.sh left no reward in {_LOGS}.")
        return Score(reward, metrics=rewards if len(rewards) > 1 else {})


def _rewards(ran: Execution) -> dict[str, float]:
    text = ran.files.get(_JSON, "")
    if text.strip():
        given = json.loads(text)
        if "reward" in given:  # Beside it, tests leave reasons, and nulls for what was not timed.
            return finite(given) | {"reward": float(given["reward"])}
        return {name: float(value) for name, value in given.items()}
    text = ran.files.get(_TEXT, "")
    return {"reward": float(text)} if text.strip() else {}
