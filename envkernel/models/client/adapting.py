"""Where a server refuses something that we can do without, find what to change."""

import re
from typing import NamedTuple

from envkernel.models.client.entries import RequestSettings
from judge.json_types import JsonObject

_UNSUPPORTED = re.compile(
    r"not support|unsupported|not a multimodal|requires --|only supported|found that support"
    r"|unknown|unrecognized|not permitted|does not match",
    re.IGNORECASE,
)
_LIMIT_TOO_HIGH = re.compile(
    r"max_(completion_|output_)?tokens\W{0,4}(\d+ >|is too large|must be (at most|less)|value)",
    re.IGNORECASE,
)
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_LEAST_OUTPUT = 1024


class Adaptation(NamedTuple):
    change: JsonObject
    notice: str


def adaptation_to(said: str, request: JsonObject, settings: RequestSettings) -> Adaptation | None:
    """Each takes something out of `request`, so that adapting comes to an end."""

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, said, re.IGNORECASE))

    is_unsupported = bool(_UNSUPPORTED.search(said))
    thinks = bool(request.keys() & {"thinking", "reasoning", "include"})
    if says("/responses|responses api") and "input" not in request and settings.api != "responses":
        return Adaptation({"api": "responses"}, "The model is now asked through /v1/responses.")
    if says("summar|thinking.{0,20}display") and thinks and settings.summaries:
        return Adaptation({"summaries": False}, "The model's thinking will not be shown.")
    if says("prompt_cache_key") and "prompt_cache_key" in request:
        return Adaptation({"cache_key": False}, "Requests go on without a key for the cache.")
    if is_unsupported and says("thinking|reasoning|encrypted") and thinks and settings.thinking:
        return Adaptation({"thinking": False}, "The model is no longer asked to think.")
    if is_unsupported and says("image|multimodal") and settings.images:
        return Adaptation({"images": False}, "The model is shown no more pictures.")
    if is_unsupported and says(r"\btool") and request.get("tools"):
        return Adaptation({"fenced": True}, "The model now writes its code in fenced blocks.")
    return None


def lower_limit(said: str, request: JsonObject) -> Adaptation | None:
    """If the output limit is too high: to the next number that the server names, or by half."""
    asked = next(filter(None, map(request.get, _LIMITS)), 0)
    if not _LIMIT_TOO_HIGH.search(said) or asked < 2 * _LEAST_OUTPUT:
        return None
    named = [int(number) for number in re.findall(r"\d{4,7}", said)]
    most = max((n for n in named if _LEAST_OUTPUT <= n < asked), default=asked // 2)
    return Adaptation({"max_tokens": most}, f"Answers are now limited to {most:,} tokens.")
