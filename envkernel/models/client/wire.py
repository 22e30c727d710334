"""What the three wire formats have in common."""

import json
import secrets
from typing import Protocol

from envkernel.models.client.entries import Call, Entry, Prompt, RequestSettings
from judge.json_types import JsonObject


class Wire(Protocol):
    """A module that speaks one format. Its readers may raise anything on a malformed answer."""

    ROUTE: str
    HEADERS: dict[str, str]

    def request(self, prompt: Prompt, settings: RequestSettings) -> JsonObject: ...

    def assemble(self, events: list[JsonObject]) -> JsonObject:
        """The whole answer that a stream's events add up to."""

    def read(self, answer: JsonObject) -> Entry: ...


def call_of(call_id: str | None, name: str | None, arguments: object) -> Call:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}", strict=False)  # Small models write raw \n.
        except ValueError:
            arguments = None
    return Call(
        id=call_id or f"call_{secrets.token_hex(6)}",
        name=name or "unnamed",
        arguments=arguments if isinstance(arguments, dict) else None,
    )


def pictures_apart(entries: list[Entry]) -> list[Entry]:
    """For formats whose tool results hold only text: the pictures follow, as the user's."""
    moved: list[Entry] = []
    pictures: list[tuple[str, str]] = []
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        moved.append(entry.model_copy(update={"pictures": []}) if entry.role == "tool" else entry)
        pictures += entry.pictures if entry.role == "tool" else []
        if pictures and (following is None or following.role != "tool"):
            moved.append(Entry(role="user", text="The cell showed this:", pictures=pictures))
            pictures = []
    return moved


def data_url(picture: tuple[str, str]) -> str:
    return f"data:{picture[0]};base64,{picture[1]}"


def present(**fields: object) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None and value != []}
