"""Count the tokens of one answer, in each wire format, streamed or whole.

Where a provider reports no count, as when a stream breaks off, one is estimated from the length
of the text. The estimate errs high, because it guards a budget.
"""

import json
import re
from contextlib import suppress

from envkernel.models.endpoint import CHAT, COMPACT, MESSAGES, RESPONSES
from judge.json_types import JsonObject
from judge.ledger.events import Tokens

CHARACTERS_PER_TOKEN = 3
TOKENS_PER_IMAGE = 1600
_ENCODED = re.compile(rb'"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/=_-]{2000,}"')
_MALFORMED = (TypeError, ValueError, KeyError, AttributeError, OverflowError, RecursionError)
_MOST_TOKENS = 10**12


def estimate_input(request: bytes) -> int:
    text, images = _ENCODED.subn(b"", request)
    return len(text) // CHARACTERS_PER_TOKEN + images * TOKENS_PER_IMAGE


class Meter:
    def __init__(self, estimated_input: int) -> None:
        self.finished = False
        """The model has said all that it will."""
        self.closed = False
        """Nothing more is to come, not even a count."""
        self.error = ""
        self.extras: dict[str, int] = {}
        self._estimated_input = estimated_input
        self._characters = 0
        self._counts: dict[str, int] = {}

    @property
    def estimated(self) -> bool:
        return not self._counts.keys() >= {"input", "output"}

    @property
    def tokens(self) -> Tokens:
        output = -(-self._characters // CHARACTERS_PER_TOKEN)
        return Tokens(**{"input": self._estimated_input, "output": output, **self._counts})

    def take_event(self, event: JsonObject) -> None:
        with suppress(*_MALFORMED):
            if event.get("error") or event.get("type") == "error":
                self.error = json.dumps(event)
                self.closed = True
            else:
                self._event(event)

    def take_whole(self, answer: JsonObject) -> None:
        self.closed = True
        self._characters = len(json.dumps(answer))
        with suppress(*_MALFORMED):
            self.error = json.dumps(answer) if answer.get("error") else ""
            self.finished = not self.error
            self._usage(answer["usage"])

    def _event(self, event: JsonObject) -> None:
        raise NotImplementedError

    def _usage(self, usage: JsonObject) -> None:
        raise NotImplementedError

    def _count(self, **counts: int | None) -> None:
        self._counts |= {
            kind: min(max(0, int(n)), _MOST_TOKENS) for kind, n in counts.items() if n is not None
        }

    def _count_with_cached(self, total: int, details: JsonObject | None, output: int) -> None:
        """OpenAI's input count includes the cached tokens."""
        read, written = ((details or {}).get(f"{n}_tokens") or 0 for n in ("cached", "cache_write"))
        self._count(
            input=total - read - written, output=output, cache_read=read, cache_write=written
        )

    def _said(self, value: object) -> None:
        if isinstance(value, str):
            self._characters += len(value)
        elif isinstance(value, list | dict):
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            for name, part in parts:
                if name not in ("type", "id", "role", "signature"):
                    self._said(part)


class MessagesMeter(Meter):
    def _event(self, event: JsonObject) -> None:
        match event["type"]:
            case "message_start":  # Its count of the output is a placeholder.
                self._usage(event["message"]["usage"] | {"output_tokens": None})
            case "content_block_delta":
                self._said(event["delta"])
            case "message_delta":
                self.finished = True
                # Some servers repeat the input's counts here as zeros.
                self._usage({k: n for k, n in event["usage"].items() if n or k == "output_tokens"})
            case "message_stop":
                self.finished = self.closed = True

    def _usage(self, usage: JsonObject) -> None:
        self._count(
            input=usage.get("input_tokens"),
            output=usage.get("output_tokens"),
            cache_read=usage.get("cache_read_input_tokens"),
            cache_write=usage.get("cache_creation_input_tokens"),
        )
        if hourly := (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"):
            self.extras["cache_write_1h_tokens"] = min(int(hourly), self.tokens.cache_write)
        if searches := (usage.get("server_tool_use") or {}).get("web_search_requests"):
            self.extras["web_searches"] = max(0, int(searches))


class ChatMeter(Meter):
    def _event(self, event: JsonObject) -> None:
        for choice in event.get("choices") or []:
            self._said(choice.get("delta"))
            self.finished |= bool(choice.get("finish_reason"))
        if event.get("usage"):
            self._usage(event["usage"])

    def _usage(self, usage: JsonObject) -> None:
        details = usage.get("prompt_tokens_details")
        self._count_with_cached(usage["prompt_tokens"], details, usage["completion_tokens"])


class ResponsesMeter(Meter):
    def _event(self, event: JsonObject) -> None:
        kind = event["type"]
        if kind.endswith(".delta"):
            self._said(event["delta"])
        elif kind == "response.web_search_call.completed":
            self.extras["web_searches"] = self.extras.get("web_searches", 0) + 1
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self.finished = kind != "response.failed"
            self.closed = True
            self.error = "" if self.finished else json.dumps({"error": event["response"]["error"]})
            self._usage(event["response"]["usage"])

    def _usage(self, usage: JsonObject) -> None:
        details = usage.get("input_tokens_details")
        self._count_with_cached(usage["input_tokens"], details, usage["output_tokens"])


METERS: dict[str, type[Meter]] = {
    MESSAGES: MessagesMeter,
    CHAT: ChatMeter,
    RESPONSES: ResponsesMeter,
    COMPACT: ResponsesMeter,
}
