"""OpenEvolve's `evaluate`, with its cascade."""

import importlib.util
import math
import shutil
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from statistics import fmean
from types import ModuleType
from typing import Any, Self

from judge.evaluator import Invalid, Score, Submission
from judge.formats.judges import finite, load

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

    def __post_init__(self) -> None:
        if importlib.util.find_spec("openevolve") is None:
            package = ModuleType("openevolve")
            module = ModuleType("openevolve.evaluation_result")
            vars(module)["EvaluationResult"] = EvaluationResult
            vars(package).update(EvaluationResult=EvaluationResult, evaluation_result=module)
            sys.modules.update({each.__name__: each for each in (package, module)})
        self._module = load("evaluator.py")

    def __call__(self, submission: Submission) -> Score:
        _require_a_program(submission.text(self.program), self.program)
        result = self._evaluate(shutil.copy(submission.path / self.program, "/tmp"))
        words = "\n".join(
            f"{name}: {value}"
            for name, value in (result.metrics | result.artifacts).items()
            if isinstance(value, str) and value
        )
        if _has_failed(result):
            raise Invalid(words or "the evaluator says that the program failed")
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
            raise Invalid(f"the program ran past its time limit of {self.timeout:g}s") from None
        except Exception as error:
            if any(frame.filename == path for frame in traceback.extract_tb(error.__traceback__)):
                raise Invalid(f"the program raised {type(error).__name__}") from None
            raise
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def _require_a_program(text: str, name: str) -> None:
    if not text.strip():
        raise Invalid(f"{name} is empty")
    if name.endswith(".py"):
        try:
            compile(text, name, "exec")
        except (SyntaxError, ValueError) as error:
            raise Invalid(f"{name} is not Python: {error}") from None


def _as_result(returned: Any) -> EvaluationResult:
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
    counted = [value for name, value in metrics.items() if name not in left_out] or metrics.values()
    numbers = (v for v in counted if isinstance(v, Real) and not isinstance(v, bool))
    return fmean([float(value) for value in numbers if not math.isnan(value)] or [math.nan])
