"""Ask the model through the gateway, which meters the request and waits out outages."""

import json
import re
from contextlib import suppress

from envkernel.models import failures, sse
from envkernel.models.client import chat, messages, responses
from envkernel.models.client.adapting import Adaptation, adaptation_to, lower_limit
from envkernel.models.client.entries import Entry, Prompt, RequestSettings
from envkernel.models.client.wire import Wire
from envkernel.models.endpoint import Endpoint
from envkernel.models.exchange import STREAM, Ask, BrokenOff
from envkernel.models.failures import TurnFailed
from envkernel.models.gateway import Gateway
from envkernel.models.providers import ANTHROPIC, PROVIDERS
from judge.cache import key_of
from judge.json_types import JsonObject


class TooLong(TurnFailed):
    """The conversation does not fit the model."""


class TooHeavy(TooLong):
    """The request has too many bytes, which says nothing of the model's context."""


class BadPicture(TurnFailed):
    """The model takes pictures, but not one of these."""


class BadSignature(TurnFailed):
    """Earlier thinking is signed for another history than the one that was sent with it."""


class Adapted(TurnFailed):
    """The client's settings have changed, so that the same question may now work."""


class Client:
    def __init__(self, gateway: Gateway, session: str, settings: RequestSettings) -> None:
        self.settings = settings
        """These change where the server turns out to refuse something."""
        self._gateway = gateway
        self._session = session
        self._model = gateway.access.model

    @property
    def is_chat(self) -> bool:
        return self._wire is chat

    @property
    def _wire(self) -> Wire:
        return _choose_wire(self._gateway.access.endpoint, self.settings)

    async def ask(self, prompt: Prompt) -> Entry:
        """Raises TurnFailed."""
        while True:
            with suppress(Adapted):
                return await self.ask_once(prompt)

    async def ask_once(self, prompt: Prompt) -> Entry:
        """For a caller whose prompt depends on the settings. It raises Adapted too."""
        entries = [self._as_sent(entry, prompt) for entry in prompt.entries]
        key = key_of(self._gateway.run_id, self._session)[:32]
        prompt = prompt.model_copy(update={"entries": entries, "cache_key": key})
        body = self._wire.request(prompt, self.settings, self._model)
        body |= {"model": self._model.name, "stream": True}
        try:
            answer = None
            while answer is None:
                answer = await self._try(body)
            reply = self._wire.read(answer)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            problem = f"The model's answer is malformed: {error!r:.300}"
            self._gateway.last_failures[self._session] = problem
            raise TurnFailed(problem) from None
        if reply.stop == "refused":
            raise TurnFailed("The provider's safety filter withheld the answer.")
        if reply.stop == "full":
            raise TooLong("The model's context filled up as it answered.")
        reply.route = self._wire.ROUTE
        return reply

    async def _try(self, body: JsonObject) -> JsonObject | None:
        """The whole answer, or None after a failure that will pass."""
        ask = Ask(self._session, self._wire.ROUTE, body, headers=self._wire.HEADERS)
        try:
            async with self._gateway.exchange(ask) as answer:
                data = b"".join([chunk async for chunk in answer.chunks])
        except BrokenOff:
            return None
        if answer.status != 200:
            raise self._refused(data.decode(errors="replace"), body)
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
            raise self._refused(json.dumps(last), body)
        return self._wire.assemble(events) if answer.content_type == STREAM else events[0]

    def _refused(self, error: str, request: JsonObject) -> TurnFailed:
        said = f"The provider says: {failures.words_of(error)}"
        if re.search("request_too_large|entity too large", error, re.IGNORECASE):
            return TooHeavy(said)
        if lower := lower_limit(said, request):  # vLLM speaks of its context here too.
            return self._adapt(lower, said)
        if failures.TOO_LONG.search(error):
            return TooLong(said)
        if re.search("invalid.{0,10}signature|invalid_encrypted_content", error, re.IGNORECASE):
            return BadSignature(said)
        if adaptation := adaptation_to(said, request, self.settings):
            return self._adapt(adaptation, said)
        if re.search("image", error, re.IGNORECASE):
            return BadPicture(said)
        return TurnFailed(said)

    def _adapt(self, adaptation: Adaptation, said: str) -> Adapted:
        self.settings = self.settings.model_copy(update=adaptation.change)
        return Adapted(f"{adaptation.notice} {said}")

    def _as_sent(self, entry: Entry, prompt: Prompt) -> Entry:
        update: dict[str, object] = {} if self.settings.images else {"pictures": []}
        is_unwanted = not self.settings.keep_reasoning and not self._must_keep(entry, prompt)
        if is_unwanted or entry.route not in ("", self._wire.ROUTE):
            update["sealed"] = []
        return entry.model_copy(update=update)

    def _must_keep(self, entry: Entry, prompt: Prompt) -> bool:
        """Anthropic refuses the results of calls that come without the thinking before them."""
        replies = (other for other in reversed(prompt.entries) if other.role == "assistant")
        return self._wire is messages and bool(entry.calls) and entry is next(replies)


def _choose_wire(endpoint: Endpoint, settings: RequestSettings) -> Wire:
    if endpoint.model.api is ANTHROPIC:
        return messages
    is_openais = (
        endpoint.url == PROVIDERS["openai"].default_url or endpoint.provider.name == "azure"
    )
    api = settings.api or ("responses" if is_openais else "chat")
    return responses if api == "responses" else chat
