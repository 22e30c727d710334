"""A conversation, in a form that belongs to no provider, and how to send it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from envkernel.models.meters import CHARACTERS_PER_TOKEN, TOKENS_PER_IMAGE

ROOM_TO_THINK = 16_000
"""The output limit for a short answer. A model's thinking counts toward it."""

Stop = Literal["", "cut off", "refused", "paused", "full"]
_STOPS: dict[str, Stop] = {
    "max_tokens": "cut off",
    "max_output_tokens": "cut off",
    "length": "cut off",
    "refusal": "refused",
    "content_filter": "refused",
    "pause_turn": "paused",
    "model_context_window_exceeded": "full",
}


def stop_of(reason: object) -> Stop:
    """From any provider's word for why an answer ended."""
    return _STOPS.get(str(reason), "")


class RequestSettings(BaseModel):
    """How a model is asked."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    effort: str | int | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    context: int | None = Field(None, ge=1000)
    max_tokens: int | None = Field(None, ge=1)
    thinking: bool = False
    """Whether to ask for it where neither `effort` nor `temperature` is given."""
    summaries: bool = True
    """Whether to ask to be shown the thinking."""
    keep_reasoning: bool = True
    cache: Literal["5m", "1h"] = "5m"
    cache_key: bool = True
    fenced: bool = False
    images: bool = True
    api: Literal["chat", "responses"] | None = None

    @property
    def thinks_unasked(self) -> bool:
        """Providers refuse a temperature beside thinking."""
        return self.thinking and self.effort is None and self.temperature is None


class Call(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the model did not write a JSON object."""
    extra: dict[str, Any] = {}
    """Fields that we do not know. A provider may need them back, as Gemini its signatures."""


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
    route: str = ""
    """Where it came from. Another wire format cannot take what is sealed."""
    phases: list[tuple[str | None, str]] = []
    """The parts of `text`, where OpenAI has said which is commentary and which the answer."""
    stop: Stop = ""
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
    cache_key: str = ""
    """Equal for the requests of one conversation."""
