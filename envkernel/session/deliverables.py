"""Read what a stage has left in its workspace. Each raises Invalid, with words for the agent."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from judge import Invalid
from judge.files import Refused, walk
from judge.units import KB, format_size
from judge.validation import first_mistake

_LARGEST = 256 * KB

T = TypeVar("T")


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
