"""Harbor's tests, on a copy of the container."""

import json
import math
from statistics import fmean

from judge.evaluator import Execution, Score, Submission
from judge.formats.judges import as_script, finite

_LOGS = "/logs/verifier"
_JSON = f"{_LOGS}/reward.json"
_TEXT = f"{_LOGS}/reward.txt"


Rewards = dict[str, float]


class NoReward(RuntimeError):
    """The tests ran to their end, and left none."""


class Evaluator:
    def __init__(self, timeout: float, has_tests: bool = False) -> None:
        """`has_tests` is for a verifier whose image holds them."""
        self._tests = None if has_tests else "tests"
        self._timeout = timeout

    def __call__(self, submission: Submission) -> Score:
        rewards = run_tests(submission, self._tests, self._timeout)
        return Score(overall(rewards), metrics=rewards if len(rewards) > 1 else {})


def run_tests(
    submission: Submission, tests: str | None, timeout: float, env: dict[str, str] | None = None
) -> Rewards:
    """`tests` is a folder of hidden/. The agent hears nothing they print, which may quote them."""
    fresh = {"/tests": tests, _LOGS: None} if tests else {_LOGS: None}
    argv = as_script("/tests/test.sh")
    ran = submission.run(argv, timeout=timeout, lend=fresh, read=[_JSON, _TEXT], env=env)
    print(ran.stdout[-2000:], ran.stderr[-2000:])
    rewards = _rewards(ran)
    if ran.refused_hosts and not overall(rewards) > 0:
        hosts = ",".join(ran.refused_hosts)
        raise RuntimeError(
            f"The tests failed, and could not reach a host. Try --allow-host {hosts}"
        )
    if not rewards:
        raise NoReward(f"tests/test.sh left no reward in {_LOGS}.")
    return rewards


def overall(rewards: Rewards) -> float:
    return rewards["reward"] if "reward" in rewards else fmean(rewards.values() or [math.nan])


def _rewards(ran: Execution) -> dict[str, float]:
    text = ran.files.get(_JSON, "")
    if text.strip():
        given = json.loads(text)
        if "reward" in given:  # Beside it, tests leave reasons, and nulls for what was not timed.
            return finite(given) | {"reward": float(given["reward"])}
        return {name: float(value) for name, value in given.items()}
    text = ran.files.get(_TEXT, "")
    return {"reward": float(text)} if text.strip() else {}
