"""The options of a run in rounds."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from envkernel.host.resources import NOTEBOOKS
from judge.errors import BadInput, nearest
from judge.ledger.events import ResearchKind
from judge.tasks.manifest import Duration
from judge.text import read_text
from judge.units import format_duration

OWN_PROMPTS = NOTEBOOKS / "protocols/prompts"


def bad_option(invalid: ValidationError) -> BadInput:
    error = invalid.errors()[0]
    why = error["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    option = f"--{str(error['loc'][0]).replace('_', '-')}: " if error["loc"] else ""
    return BadInput(option + why)


def first_mistake(invalid: ValidationError, file: str | Path) -> str:
    """In a JSON file, with its place: `playbook.json[0]["id"]: Field required`."""
    error = invalid.errors()[0]
    place = "".join(f"[{json.dumps(part)}]" for part in error["loc"])
    return f"{file}{place}: {error['msg'].removeprefix('Value error, ')}"


def prompts_in(given: str | None, cwd: Path, kinds: Sequence[str]) -> str | None:
    """The user's folder of prompts, checked. Raises BadInput."""
    if given is None:
        return None
    folder, names = (cwd / Path(given).expanduser()).resolve(), [f"{kind}.md" for kind in kinds]
    if not (texts := {n: read_text(folder / n) for n in names if (folder / n).exists()}):
        raise BadInput(f"--prompts: {folder} has none of {', '.join(names)}.")
    if empty := [name for name, text in texts.items() if not text.strip()]:
        raise BadInput(f"--prompts: {folder / empty[0]} is empty.")
    for other in {path.name for path in folder.iterdir()} - set(names):
        meant = other.endswith(".md") and nearest(other[:-3], kinds)
        if meant and not (folder / f"{meant}.md").exists():
            raise BadInput(f"--prompts: {folder} has {other}. Did you mean {meant}.md?")
    return str(folder)


def prompt_of(kind: str, folder: str | None) -> Template:
    own = Path(folder or OWN_PROMPTS, f"{kind}.md")
    return Template(read_text(own if own.exists() else OWN_PROMPTS / own.name))


class RoundsOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    rounds: int = Field(5, ge=1, le=1000)
    approaches: int = Field(3, ge=1, le=64)
    prepare_time: Duration | None = None
    propose_time: Duration | None = None
    implement_time: Duration | None = None
    prompts: str | None = None
    """A folder whose files take the place of the bundled prompts."""

    @classmethod
    def of(cls, given: dict[str, Any], cwd: Path) -> Self:
        """Raises BadInput."""
        try:
            self = cls.model_validate(given)
        except ValidationError as invalid:
            raise bad_option(invalid) from None
        if not given.keys() & {"rounds", "approaches"}:
            raise BadInput(f"--{next(iter(given)).replace('_', '-')} needs --rounds.")
        folder = prompts_in(self.prompts, cwd, get_args(ResearchKind))
        return self.model_copy(update={"prompts": folder})

    def require_room_in(self, time_limit_s: float) -> None:
        """Raises BadInput if the stages that have limits would leave the others no share."""
        times = [self.prepare_time, *[self.propose_time, self.implement_time] * self.rounds]
        if (fixed := sum(filter(None, times))) >= time_limit_s and not all(times):
            raise BadInput(
                f"The stages' own limits come to {format_duration(fixed)}, which leaves nothing "
                f"of the run's {format_duration(time_limit_s)} for the others. Raise --time."
            )

    def time_of(self, kind: ResearchKind) -> float | None:
        seconds: float | None = getattr(self, f"{kind}_time")
        return seconds
