"""What a stage must leave in its workspace, and why a file will not do."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from judge import Invalid
from judge.files import Refused, walk
from judge.ledger.events import Stage
from judge.units import KB, format_size
from judge.validation import first_mistake

FILES = {"prepare": "summary.md", "propose": "proposals.json"}

_LARGEST = 256 * KB

T = TypeVar("T")


class Proposal(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    title: str = Field(min_length=1, max_length=200)
    hypothesis: str = Field(min_length=1, max_length=8000)
    builds_on: str | None = None


def read_deliverable(stage: Stage, workspace: Path, earlier: Collection[str]) -> str:
    """Raises Invalid, with words for the agent."""
    text = read_file(workspace, name := FILES[stage.kind])
    if stage.kind != "propose":
        return text
    proposals = parse_deliverable(TypeAdapter(list[Proposal]), text, name)
    if not 1 <= len(proposals) <= stage.most_proposals:
        raise Invalid(f"{name} must list 1 to {stage.most_proposals}, not {len(proposals)}")
    if len({each.hypothesis.casefold() for each in proposals}) < len(proposals):
        raise Invalid(f"{name} has the same hypothesis twice")
    for each in proposals:
        if each.builds_on and each.builds_on not in earlier:
            known = ", ".join(earlier)
            raise Invalid(f"{name}: builds_on must be one of {known}, not {each.builds_on!r:.80}")
    return json.dumps([each.model_dump() for each in proposals])


def parse_deliverable(kind: TypeAdapter[T], text: str, name: str) -> T:
    try:
        return kind.validate_json(text)
    except ValidationError as invalid:
        raise Invalid(first_mistake(invalid, name)) from None


def read_file(workspace: Path, name: str) -> str:
    try:
        for entry in walk(workspace, [name]):
            with entry.open() as file:
                data = file.read(_LARGEST + 1)
            if len(data) > _LARGEST:
                raise Invalid(f"{name} is larger than {format_size(_LARGEST)}")
            if not (text := data.decode("utf-8-sig", errors="replace")).strip():
                raise Invalid(f"{name} is empty")
            return text
    except (Refused, OSError) as error:
        raise Invalid(str(error)) from None
    raise Invalid(f"{name} is missing")
