"""What `optimize` and `task from-repo` are told of a repository."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from judge.confirmation import USUAL_REPEATS, check_repeats
from judge.tasks.manifest import LEAST_MEMORY, WALL_TIME, Duration, Size
from judge.validation import bad_option
from judge.verdict import Direction


def _as_list(value: object) -> object:
    several = value if isinstance(value, list | tuple) else [value]
    return [os.fspath(each) if isinstance(each, os.PathLike) else each for each in several]


def _as_variables(value: object) -> object:
    if isinstance(value, Mapping):
        value = [f"{name}={text}" for name, text in value.items()]
    variables = {}
    for pair in value if isinstance(value, list | tuple) else [value]:
        name, equals, text = str(pair).partition("=")
        if not equals or not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise ValueError(f"{pair!r} must be NAME=VALUE.")
        variables[name] = text
    return variables


def _check_text(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("it has bytes that are not UTF-8 text.")
    return text


def _check_filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty.")
    return text.strip()


Text = Annotated[str, AfterValidator(_check_text)]
Filled = Annotated[Text, AfterValidator(_check_filled)]
Paths = Annotated[list[Filled], BeforeValidator(_as_list)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    edit: Paths = []
    hide: Paths = []
    data: Paths = []
    build: Filled | None = None
    check: Filled | None = None
    run: Filled | None = None
    output: Paths = []
    eval: Filled | None = None
    eval_sees_edits: bool = False
    metric: Filled = ""
    minimize: bool = False
    maximize: bool = False
    holdout: Filled | None = None
    holdout_run: Filled | None = None
    goal: Text = ""
    env: Annotated[dict[str, Text], BeforeValidator(_as_variables)] = {}
    gpus: int = Field(0, ge=0)
    timeout: Duration | None = None
    python: Filled | None = None
    requirements: Filled | None = None
    image: Filled | None = None

    time: Duration | None = None
    repeats: Annotated[int, AfterValidator(check_repeats)] = USUAL_REPEATS
    memory: Annotated[Size, Field(ge=LEAST_MEMORY)] | None = None
    disk: Size | None = None
    processes: int | None = Field(None, ge=1)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """None is the same as not given. Raises BadInput."""
        plain = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in given.items()
            if value is not None
        }
        if str(plain.get("metric")).strip().lower() == WALL_TIME:
            plain["metric"] = WALL_TIME
        try:
            return cls.model_validate(plain)
        except ValidationError as invalid:
            raise bad_option(invalid) from None

    @property
    def direction(self) -> Direction:
        return "maximize" if self.maximize else "minimize"

    @property
    def commands(self) -> dict[str, str]:
        """By their keys in [repository], in the order of a grading."""
        names = ("build", "check", "run", "eval", "holdout_run", "holdout")
        return {name: getattr(self, name) for name in names if getattr(self, name)}

    @property
    def scorer_runs_edits(self) -> bool:
        return self.run is None or self.eval_sees_edits

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        is_timed = self.metric == WALL_TIME
        environments = [self.python, self.requirements, self.image]
        mistakes = {
            "Say what the agent may change, with --edit PATH.": not self.edit,
            f"Name what --eval prints, or {WALL_TIME}, with --metric NAME.": not self.metric,
            "Give --eval, the command that prints the metric.": not (
                self.eval or (self.run and is_timed)
            ),
            "Give only one of --minimize and --maximize.": self.minimize and self.maximize,
            f"Say which way is better for {self.metric}, with --minimize or --maximize.": not (
                self.minimize or self.maximize or is_timed
            ),
            f"{WALL_TIME} is minimized. Leave out --maximize.": is_timed and self.maximize,
            "--run needs --output: the files that it hands to --eval.": (
                self.run and (self.eval or self.holdout) and not self.output
            ),
            "--output is what --run writes. Add --run.": self.output and not self.run,
            "--holdout-run needs --run and --holdout.": (
                self.holdout_run and not (self.run and self.holdout)
            ),
            "--eval-sees-edits is for --run with --eval. Alone, --eval sees them anyway.": (
                self.eval_sees_edits and not (self.run and self.eval)
            ),
            "Give only one of --python, --requirements and --image.": environments.count(None) < 2,
        }
        for message, is_made in mistakes.items():
            if is_made:
                raise ValueError(message)
        return self
