"""OpenEvolve's `evaluate`, with its cascade."""

import importlib.util
import math
import shutil
import signal
import sys
import traceback
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from statistics import fmean
from types import ModuleType
from typing import Any, Self

from judge.evaluator import Invalid, Score, Submission
from judge.formats.judges import finite, load, require_a_program
from judge.formats.judges.lacks import require_tools
from judge.formats.judges.worker import Grade, Worker

_FILE = "evaluator.py"
_GRACE_S = 2
_IS_A_MEAN = (
    "Warning: with no combined_score, the score is the mean of {}. Higher is better for each."
)
_FLAGS = ("validity", "valid", "runs_successfully", "compile_success")


@dataclass
class EvaluationResult:
    """Stands in for OpenEvolve's own, which many evaluators import."""

    metrics: dict[str, Any]
    artifacts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> Self:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics


class _Late(BaseException):
    """Not an Exception, which an evaluator would catch and turn into zeros."""


@dataclass
class Evaluator:
    program: str
    thresholds: Sequence[float] | None
    timeout: float
    """For each stage."""
    arguments: dict[str, Any]
    features: Sequence[str]
    """Metrics that only describe a program, and are no part of its score."""
    variant: str = ""
    """The program's folder, from which an evaluator of several problems tells which is meant."""

    def __post_init__(self) -> None:
        require_tools(_FILE, self.program, lambda file: self._grade(file, self._start()))
        self._worker = self._start()

    def __call__(self, submission: Submission) -> Score:
        require_a_program(submission.text(self.program), self.program)
        return self._grade(submission.path / self.program, self._worker)

    def _start(self) -> Worker:
        return Worker(_FILE, self._load)

    def _grade(self, program: Path, worker: Worker) -> Score:
        folder = Path("/tmp", self.variant)
        folder.mkdir(exist_ok=True)
        stages = 1 if self.thresholds is None else 3
        try:
            return worker.grade(str(shutil.copy(program, folder)), stages * self.timeout + _GRACE_S)
        except TimeoutError:  # Compiled code does not heed the worker's own alarm.
            raise self._too_late() from None

    def _too_late(self) -> Invalid:
        return Invalid(f"the program ran past its time limit of {self.timeout:g}s")

    def _load(self) -> Grade:
        """This, and all below, runs in the worker."""
        if importlib.util.find_spec("openevolve") is None:
            package = ModuleType("openevolve")
            module = ModuleType("openevolve.evaluation_result")
            vars(module)["EvaluationResult"] = EvaluationResult
            vars(package).update(EvaluationResult=EvaluationResult, evaluation_result=module)
            sys.modules.update({each.__name__: each for each in (package, module)})
        self._module = load(_FILE)
        return self._judge

    def _judge(self, path: str) -> Score:
        result = self._evaluate(path)
        words = "\n".join(
            f"{name}: {value}"
            for name, value in (result.metrics | result.artifacts).items()
            if isinstance(value, str) and value
        )
        if _has_failed(result):
            raise Invalid(words or "the evaluator says that the program failed")
        averaged = _averaged(result.metrics, self.features)
        if "combined_score" not in result.metrics and len(averaged) > 1:
            words = f"{words}\n{_IS_A_MEAN.format(', '.join(averaged))}".strip()
        return Score(_score(result.metrics, self.features), words, finite(result.metrics))

    def _evaluate(self, path: str) -> EvaluationResult:
        if self.thresholds is None or not hasattr(self._module, "evaluate_stage1"):
            return self._stage(self._module.evaluate, path)
        result = self._stage(self._module.evaluate_stage1, path)
        for number, threshold in zip((2, 3), self.thresholds, strict=False):
            stage = getattr(self._module, f"evaluate_stage{number}", None)
            if stage is None or not _score(result.metrics, ["error"]) >= threshold:
                break
            later = self._stage(stage, path)
            result = EvaluationResult(
                result.metrics | later.metrics, result.artifacts | later.artifacts
            )
        return result

    def _stage(self, evaluate: Callable[..., Any], path: str) -> EvaluationResult:
        def give_up(*_: object) -> None:
            raise _Late

        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, self.timeout)
        try:
            return _as_result(evaluate(path, **self.arguments))
        except _Late:
            raise self._too_late() from None
        except BaseException as error:
            if _came_from(path, error):
                raise Invalid(f"the program raised {type(error).__name__}") from None
            raise
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def _came_from(path: str, error: BaseException) -> bool:
    """A program that is run by `exec` has no file, and only its exit is taken to be its own."""
    files = {frame.filename for frame in traceback.extract_tb(error.__traceback__)}
    return path in files or (isinstance(error, SystemExit) and "<string>" in files)


def _as_result(returned: Any) -> EvaluationResult:
    if isinstance(returned, Coroutine):
        import asyncio  # It is slow to load, and few evaluators need it.

        returned = asyncio.run(returned)
    if isinstance(returned, dict):
        return EvaluationResult(returned)
    return EvaluationResult(dict(returned.metrics), dict(returned.artifacts))


def _has_failed(result: EvaluationResult) -> bool:
    """Evaluators catch a program's crash, and return zeros with one of these signs."""
    metrics = result.metrics
    error = result.metrics.get("error")
    is_zero = not any(value for name, value in finite(metrics).items() if name != "error")
    has_error = (isinstance(error, str) or is_zero) and error  # As a number, it may be a metric.
    is_explained = is_zero and any("error" in name or name == "stderr" for name in result.artifacts)
    is_flagged = any(metrics.get(flag) == 0 for flag in _FLAGS) or metrics.get("timeout") is True
    return bool(has_error or is_explained or is_flagged)


def _score(metrics: dict[str, Any], left_out: Sequence[str]) -> float:
    if "combined_score" in metrics:
        return float(metrics["combined_score"])
    return fmean(_averaged(metrics, left_out).values() or [math.nan])


def _averaged(metrics: dict[str, Any], left_out: Sequence[str]) -> dict[str, float]:
    counted = {name: value for name, value in metrics.items() if name not in left_out} or metrics
    return {
        str(name): float(value)
        for name, value in counted.items()
        if isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)
    }
