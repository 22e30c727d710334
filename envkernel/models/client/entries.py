"""A conversation, in a form that belongs to no provider, and how to send it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from envkernel.models.meters import CHARACTERS_PER_TOKEN, TOKENS_PER_IMAGE


class RequestSettings(BaseModel):
    """How a model is asked."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    effort: str | int | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    context: int | None = Field(None, ge=1000)
    max_tokens: int | None = Field(None, ge=1)
    keep_reasoning: bool = True
    fenced: bool = False
    images: bool = True
    api: Literal["chat", "responses"] | None = None


class Call(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the model did not write a JSON object."""


class Entry(BaseModel):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    pictures: list[tuple[str, str]] = []
    """Media type and base64."""
    calls: list[Call] = []
    call_id: str = ""
    """What a `tool` entry answers."""
    reasoning: str = ""
    sealed: list[dict[str, Any]] = []
    """The reasoning in the provider's own form, which it wants back unchanged."""
    from_person: bool = False

    @property
    def size(self) -> int:
        """Roughly, in tokens."""
        text = self.text + self.reasoning + "".join(str(call.arguments) for call in self.calls)
        return 8 + len(text) // CHARACTERS_PER_TOKEN + len(self.pictures) * TOKENS_PER_IMAGE


class Tool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class Prompt(BaseModel):
    system: str
    entries: list[Entry]
    tools: list[Tool]
