"""Load the evaluator, wait for one submission, answer, and end.

It speaks JSON lines on its own socket, so nothing that is printed can pass for a score.
"""

from __future__ import annotations

import _socket  # `socket` would add a sixth to the start of each judge.
import _thread
import json
import math
import os
import sys

from judge.evaluator import CannotGrade, Invalid, Score, Submission, is_finite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

MOST_METRICS = 1000
LONGEST_NAME = 200
LONGEST_RANK = 100
_NO_FUNCTION = "it must define a function evaluate(submission)"


class BadResult(Exception):
    """The evaluator returned something that cannot be used."""


class Channel:
    def __init__(self, path: str) -> None:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.connect(path)
        self._in = os.fdopen(connection.detach(), "rb")
        self._out = os.fdopen(self._in.fileno(), "wb", closefd=False)
        self._turn = _thread.allocate_lock()  # An evaluator may call `run` from several threads.

    def send(self, message: Message) -> None:
        self._out.write(json.dumps(message).encode() + b"\n")
        self._out.flush()

    def receive(self) -> Message:
        message: Message = json.loads(self._in.readline())
        return message

    def ask(self, request: Message) -> Message:
        with self._turn:
            self.send(request)
            return self.receive()


def main(socket_path: str, hidden: str, world: str = "") -> None:
    """`world` is the manifest's table of that name, as JSON."""
    channel = Channel(socket_path)
    file = "hidden/world.py" if world else "hidden/evaluate.py"
    os.chdir(hidden)
    sys.path.insert(0, hidden)
    try:
        problem = ""
        try:
            evaluator = _load_world(world) if world else __import__("evaluate")
            if not world and not hasattr(evaluator, "evaluate"):
                problem = f"{file}: {_NO_FUNCTION}"
        except BaseException:
            problem = _traceback(file)
            raise
        finally:  # Even a failure to load is reported as the answer to a job.
            job = channel.ask({"type": "ready", "problem": problem})
        if "op" in job:
            evaluator.serve(job, channel.ask)
        result = _do(job["type"], evaluator, Submission(job["path"], channel.ask, job["seed"]), job)
    except BadResult as error:
        result = {"type": "error", "detail": f"{file}: {error}"}
    except BaseException:  # noqa: BLE001 - even `sys.exit(0)` in an evaluator is an error.
        result = {"type": "error", "detail": _traceback(file)}
    sys.stdout.flush()
    sys.stderr.flush()
    channel.send(result)


def _load_world(table: str) -> Any:
    from judge.worlds.service import Service

    return Service(json.loads(table))


def _do(kind: str, evaluator: Any, submission: Submission, job: Message) -> Message:
    try:
        if kind == "figure":
            return _figure(evaluator, submission, job["out"])
        return _evaluate(evaluator, submission)
    except Invalid as error:
        return {"type": "invalid", "feedback": str(error)}


def _evaluate(evaluator: Any, submission: Submission) -> Message:
    if not hasattr(evaluator, "evaluate"):
        raise BadResult(_NO_FUNCTION)
    result = evaluator.evaluate(submission)
    score = result if isinstance(result, Score) else Score(result)
    private = score.private_score
    if score.rank and len(score.rank) > LONGEST_RANK:
        raise BadResult(f"a rank may have {LONGEST_RANK} numbers, and this has {len(score.rank):,}")
    metrics, note = _metrics(score.metrics)
    return {
        "type": "valid",
        "private_score": None if private is None else _number(private, "the private score"),
        "score": _number(score.value, "the score"),
        "rank": score.rank and [_number(each, "the rank") for each in score.rank],
        "feedback": str(score.feedback),
        "metrics": metrics,
        "detail": note,
    }


def _metrics(given: dict[Any, Any]) -> tuple[dict[str, float], str]:
    """Those that are finite, and a note on the others. One NaN does not spoil a good score."""
    if len(given) > MOST_METRICS:
        raise BadResult(f"a score may have {MOST_METRICS:,} metrics, and this has {len(given):,}")
    metrics = {}
    left_out = []
    for key, value in given.items():
        name = str(key)
        if len(name) > LONGEST_NAME:
            raise BadResult(f"the name of metric {name!r:.40} has over {LONGEST_NAME} characters")
        if _is_nan_or_infinite(value):
            left_out.append(repr(name))
        else:
            metrics[name] = _number(value, f"metric {name!r}", True)
    if left_out:
        return metrics, f"Metrics that are not finite are left out: {', '.join(left_out)}."
    return metrics, ""


def _is_nan_or_infinite(value: Any) -> bool:
    try:
        return not math.isfinite(value)
    except (TypeError, ValueError, OverflowError):
        return False


def _number(value: Any, what: str, allow_bool: bool = False) -> float:
    # A returned True is more likely a slip than a score of 1.
    is_bool = type(value).__name__ == "bool"
    if (is_bool and not allow_bool) or not is_finite(value):
        raise BadResult(f"{what} must be a finite number, not {value!r:.80}")
    return float(value)


def _figure(evaluator: Any, submission: Submission, out: str) -> Message:
    if not hasattr(evaluator, "figure"):
        return {"type": "figure", "drawn": False}
    svg = evaluator.figure(submission)
    if not isinstance(svg, str) or "<svg" not in svg:
        raise BadResult("figure() must return SVG text")
    with open(out, "w", encoding="utf-8") as file:
        file.write(svg)
    return {"type": "figure", "drawn": True}


def _traceback(file: str) -> str:
    """The current exception's traceback, starting in the evaluator's own code."""
    import traceback

    _, error, frame = sys.exc_info()
    if isinstance(error, CannotGrade):
        return str(error)
    while frame and frame.tb_frame.f_code.co_filename == __file__:
        frame = frame.tb_next
    lines = traceback.format_exception(None, error, frame)
    return f"{file} raised {lines[-1].strip()}\n{''.join(lines)}"
