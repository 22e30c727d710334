"""ShinkaEvolve's evaluate.py, run as the script that it is."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge.evaluator import CannotGrade, Invalid, Score, Submission, is_finite
from judge.formats.judges import finite, require_a_program
from judge.formats.judges.code import Code
from judge.formats.judges.lacks import require_tools
from judge.formats.judges.worker import describe_exit

MODEL_CLIENT = "shinka.llm"

_SOURCE = Path("source")
_LONGEST_LOG = 4000


class _NoResult(CannotGrade):
    def __init__(self, script: str, status: int, log: str) -> None:
        super().__init__(f"{script} {describe_exit(status)}, and left no result.\n{log}".strip())
        self.status = status
        self.exceptions = re.findall(r"(?m)^(\w+Error)\b", log)


@dataclass
class Evaluator:
    script: str
    program: str
    timeout: float
    arguments: Sequence[str]

    def __post_init__(self) -> None:
        try:
            compile((_SOURCE / self.script).read_bytes(), self.script, "exec")
        except (SyntaxError, ValueError) as error:
            raise CannotGrade(f"{self.script} is not Python: {error}") from None
        if Code(_SOURCE, self.script).imports(MODEL_CLIENT):
            raise CannotGrade(
                f"{self.script} asks a model through {MODEL_CLIENT}, which EnvLab does not "
                "support: a judge has no network and no keys."
            )
        require_tools(self.script, self.program, self._grade)

    def __call__(self, submission: Submission) -> Score:
        require_a_program(submission.text(self.program), self.program)
        try:
            return self._grade(submission.path / self.program)
        except _NoResult as failure:
            if failure.status >= 0 and not self._grades_the_untouched_program():
                raise
            # What the evaluator printed may be private, so only an exception's name is told.
            if failure.exceptions:
                raise Invalid(f"the program ended in {failure.exceptions[-1]}") from None
            raise Invalid(f"the program {describe_exit(failure.status)}") from None

    def _grades_the_untouched_program(self) -> bool:
        """If it does, the evaluator is sound, and the submission is what stopped it."""
        try:
            self._run(_SOURCE / self.program)
        except (Invalid, CannotGrade):
            return False
        return True

    def _grade(self, program: Path) -> Score:
        outcome, metrics = self._run(program)
        public = metrics.get("public")
        words = _words(metrics.get("text_feedback"), public)
        if not outcome.get("correct"):
            reasons = dict.fromkeys(filter(None, [outcome.get("error"), *words]))
            raise Invalid("\n".join(map(str, reasons)) or "the evaluator says that it is incorrect")
        score = metrics.get("combined_score")
        if score is None or not is_finite(score):
            raise CannotGrade(f"metrics.json must have a finite combined_score, not {score!r}.")
        return Score(float(score), "\n".join(words), finite(public))

    def _run(self, program: Path) -> tuple[dict[str, Any], dict[str, Any]]:
        """What correct.json and metrics.json hold. Evaluators write beside themselves."""
        work = Path(tempfile.mkdtemp())
        source = shutil.copytree(_SOURCE, work / "source")
        results = work / "results"
        results.mkdir()
        copy = shutil.copy(program, work)
        argv = [sys.executable, self.script, "--program_path", copy, "--results_dir", results]
        with (work / "log").open("wb") as log:
            process = subprocess.Popen(
                [*argv, *self.arguments], cwd=source, stderr=log, start_new_session=True
            )
        try:
            status = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise Invalid(f"the program ran past its time limit of {self.timeout:g}s") from None
        outcome = _read(results / "correct.json")
        metrics = _read(results / "metrics.json")
        if outcome is None or (metrics is None and outcome.get("correct")):
            printed = (work / "log").read_bytes()[-_LONGEST_LOG:].decode(errors="replace")
            raise _NoResult(self.script, status, printed)
        return outcome, metrics or {}


def _read(file: Path) -> dict[str, Any] | None:
    try:
        data = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    return data if isinstance(data, dict) else None


def _words(feedback: object, public: object) -> list[str]:
    """The text feedback, and those public metrics that are not numbers."""
    lines = feedback if isinstance(feedback, list) else [feedback]
    words = [str(line) for line in lines if line]
    if isinstance(public, Mapping):
        words += [f"{name}: {value}" for name, value in public.items() if not is_finite(value)]
    return words
