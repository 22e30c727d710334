"""Ask the model through the gateway, which meters the request and waits out outages."""

import json
import re

from envkernel.models import failures, sse
from envkernel.models.client import chat, messages, responses
from envkernel.models.client.entries import Entry, Prompt, RequestSettings
from envkernel.models.client.wire import Wire
from envkernel.models.endpoint import Endpoint
from envkernel.models.failures import TurnFailed
from envkernel.models.gateway import STREAM, Ask, BrokenOff, Gateway
from judge.json_types import JsonObject

_UNSUPPORTED = r"not support|unsupported|not a multimodal|requires --|only supported"


class TooLong(TurnFailed):
    """The conversation does not fit the model."""


class TooHeavy(TooLong):
    """The request has too many bytes, which says nothing of the model's context."""


class BadPicture(TurnFailed):
    """The model takes pictures, but not one of these."""


class Client:
    def __init__(self, gateway: Gateway, session: str, settings: RequestSettings) -> None:
        self.settings = settings
        """These change if the model turns out to take no tools, or no pictures."""
        self._gateway = gateway
        self._session = session
        self._wire = _choose_wire(gateway.access.endpoint, settings)

    async def ask(self, prompt: Prompt) -> Entry:
        """Raises TurnFailed."""
        entries = [self._as_sent(entry, prompt) for entry in prompt.entries]
        body = self._wire.request(prompt.model_copy(update={"entries": entries}), self.settings)
        body |= {"model": self._gateway.access.model.name, "stream": True}
        try:
            while True:
                if (answer := await self._try(body)) is not None:
                    return self._wire.read(answer)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise TurnFailed(f"The model's answer is malformed: {error!r:.300}") from None

    async def _try(self, body: JsonObject) -> JsonObject | None:
        """The whole answer, or None after a failure that will pass."""
        ask = Ask(self._session, self._wire.ROUTE, body, headers=self._wire.HEADERS)
        try:
            async with self._gateway.exchange(ask) as answer:
                data = b"".join([chunk async for chunk in answer.chunks])
        except BrokenOff:
            return None
        if answer.status != 200:
            raise self._refused(data.decode(errors="replace"))
        if answer.content_type == STREAM:
            lines = data.split(b"\n")
            events = [
                event for event in map(sse.event_of, lines) if event and event is not sse.DONE
            ]
        else:
            events = [json.loads(data)]
        last = events[-1].get("response") or events[-1]
        if last.get("error") or last.get("type") == "error":
            if self._gateway.outage.reason:
                return None
            raise self._refused(json.dumps(last))
        return self._wire.assemble(events) if answer.content_type == STREAM else events[0]

    def _refused(self, body: str) -> TurnFailed:
        said = f"The provider says: {failures.words_of(body)}"
        if re.search("request_too_large|entity too large", body, re.IGNORECASE):
            return TooHeavy(said)
        if failures.TOO_LONG.search(body):
            return TooLong(said)
        if re.search(_UNSUPPORTED, said, re.IGNORECASE):
            if re.search("image|multimodal", said, re.IGNORECASE):
                self.settings = self.settings.model_copy(update={"images": False})
            elif re.search(r"\btool", said, re.IGNORECASE):
                self.settings = self.settings.model_copy(update={"fenced": True})
        elif re.search("image", said, re.IGNORECASE):
            return BadPicture(said)
        return TurnFailed(said)

    def _as_sent(self, entry: Entry, prompt: Prompt) -> Entry:
        update: dict[str, object] = {} if self.settings.images else {"pictures": []}
        if not self.settings.keep_reasoning and not self._must_keep(entry, prompt):
            update["sealed"] = []
        return entry.model_copy(update=update)

    def _must_keep(self, entry: Entry, prompt: Prompt) -> bool:
        """Anthropic refuses the results of calls that come without the thinking before them."""
        replies = (other for other in reversed(prompt.entries) if other.role == "assistant")
        return self._wire is messages and bool(entry.calls) and entry is next(replies)


def _choose_wire(endpoint: Endpoint, settings: RequestSettings) -> Wire:
    if endpoint.model.provider == "anthropic":
        return messages
    api = settings.api or ("responses" if endpoint.url == endpoint.provider.default_url else "chat")
    return responses if api == "responses" else chat
