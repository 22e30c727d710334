"""EdgeBench's `judge.cmd` in the judge's image, and the result.json that it leaves."""

import json
from dataclasses import dataclass
from typing import Any

from judge.evaluator import UNSCALED, Invalid, Score, Submission, is_finite
from judge.formats.judges import finite
from judge.formats.judges.rescale import Spec, rescale

FOLDER = "/opt/sforge"
RESULT = f"{FOLDER}/result.json"
EXTRA_VARIABLES = "SFORGE_JUDGE_EXTRA_ENV"
DETAIL = "  detail: "
"""Begins each line of the feedback that `sforge-submit` shows only with -d."""

_LAUNCH = f"""\
IFS=, read -ra pairs <<< "${EXTRA_VARIABLES}"
for pair in "${{pairs[@]}}"; do
    [[ $pair =~ ^\\ *([A-Za-z_][A-Za-z_0-9]*)\\ *=\\ *(.*[^ ])?\\ *$ ]] &&
        export "${{BASH_REMATCH[1]}}=${{BASH_REMATCH[2]}}"
done
exec bash -c "$0" 2>&1
"""
_LONGEST_SUMMARY = 4096
_LONGEST_DETAILS = 9000
_LONGEST_LINE = 500
_LONGEST_NAME = 100
_MOST_NAMED = 20
_MOST_METRICS = 200


@dataclass
class Evaluator:
    cmd: str
    needs_hosts: bool
    timeout: float
    direction: str
    scale: Spec | None

    def __call__(self, submission: Submission) -> Score:
        argv = ["bash", "-c", _LAUNCH, self.cmd]
        ran = submission.run(argv, timeout=self.timeout, lend={FOLDER: None}, read=[RESULT])
        print(ran.stdout[-3000:])
        try:
            return self.judge(ran.files.get(RESULT))
        except Invalid:
            if self.needs_hosts and ran.refused_hosts:
                hosts = ",".join(ran.refused_hosts)
                problem = f"The judge could not reach a host. Try --allow-host {hosts}"
                raise RuntimeError(problem) from None
            raise

    def judge(self, text: str | None) -> Score:
        result = _parsed(text)
        feedback = _feedback(result)
        if not result.get("valid", True):
            raise Invalid(feedback or "the judge refused it")
        raw = result.get("score")
        if isinstance(raw, bool) or not isinstance(raw, int | float) or not is_finite(raw):
            raise Invalid(f"the judge gave no score that is a finite number\n{feedback}".strip())
        numbers = list(finite(result.get("metrics")).items())[:_MOST_METRICS]
        metrics = {name[:_LONGEST_NAME]: value for name, value in numbers if name != UNSCALED}
        return scored(raw, self.direction, self.scale, feedback, metrics)


def scored(
    raw: float, direction: str, scale: Spec | None, feedback: str, metrics: dict[str, float]
) -> Score:
    """A scale has flat ends, so the raw score still decides which submission is best."""
    if scale is None:
        return Score(raw, feedback, metrics)
    rank = [raw if direction == "maximize" else -raw]
    return Score(rescale(scale, raw), feedback, metrics | {UNSCALED: raw}, rank=rank)


def _parsed(text: str | None) -> dict[str, Any]:
    if text is None:
        raise Invalid(f"the judge left no {RESULT}")
    try:
        result = json.loads(text)
    except (ValueError, RecursionError):
        result = None
    if not isinstance(result, dict):
        raise Invalid(f"the judge's {RESULT} is not a JSON object")
    return result


def _feedback(result: dict[str, Any]) -> str:
    """Only the fields that SForge shows an agent: a judge may keep answers in the others."""
    lines = [str(result.get("summary") or "")[:_LONGEST_SUMMARY]]
    metrics = result.get("metrics")
    if isinstance(metrics, dict):
        words = [f"{name}: {value}" for name, value in metrics.items() if not is_finite(value)]
        lines.append("; ".join(words)[:_LONGEST_LINE])
    details = result.get("details")
    checks = details if isinstance(details, list) else []
    checks = [each for each in checks if isinstance(each, dict)]
    failed = [
        str(each.get("name")) for each in checks if each.get("status") not in (None, "PASSED")
    ]
    if failed:
        names = ", ".join(name[:_LONGEST_NAME] for name in failed[:_MOST_NAMED])
        lines.append(f"{len(failed)} of {len(checks)} checks failed: {names}")
    return "\n".join(filter(None, [*lines, *_details(checks)]))


def _details(checks: list[dict[str, Any]]) -> list[str]:
    lines: list[str] = []
    room = _LONGEST_DETAILS
    for check in checks:
        text = f"[{check.get('status') or '-'}] {check.get('name', '')}"
        if check.get("message"):
            text += f": {check['message']}"
        line = DETAIL + " ".join(text.split())[:_LONGEST_LINE]
        room -= len(line) + 1
        if room < 0:
            return [*lines, f"{DETAIL}and {len(checks) - len(lines)} more"]
        lines.append(line)
    return lines
