"""The loop: read messages, ask the model, run its cells. When the context fills, summarise."""

from collections.abc import Iterable
from itertools import takewhile

from envkernel.agents import prompts
from envkernel.agents.builtin.settings import BuiltinSettings
from envkernel.agents.builtin.tools import HOW_TO_FENCE, Toolbox, fenced_cells
from envkernel.agents.model_agent import OBEYED, converse, read_options
from envkernel.models.client import claude
from envkernel.models.client.client import (
    Adapted,
    BadPicture,
    BadSignature,
    Client,
    TooHeavy,
    TooLong,
)
from envkernel.models.client.entries import Entry, Prompt
from envkernel.models.failures import TurnFailed
from envkernel.models.providers import OPENAI
from envkernel.session.agent import AgentOptions, Capabilities
from envkernel.session.view import SessionView
from judge.errors import BadInput
from judge.ledger.events import Instructed
from judge.text import shorten

_FULL = 0.8
_UNKNOWN_CONTEXT = 128_000
_LARGEST_DEFAULT_CONTEXT = 200_000
_LONG_CONTEXT = 1_000_000
_SMALLEST_CONTEXT = 2000
_MOST_PICTURES = 20
_MOST_IDLE_REPLIES = 5
_CUT_OFF = "Your reply was cut off at its limit. Think and write less at once, and go on."
_SUMMARISE = (
    "Your context is nearly full, and will be replaced by a summary. Write it now, and run "
    "nothing: what you tried and what it scored, what the files and variables hold, what the "
    "researcher asked for, and what you will do next."
)


class BuiltinAgent:
    capabilities = Capabilities(obeys=(*OBEYED, "tools", "temperature", "nudge first-turn"))

    def __init__(self, argument: str, options: AgentOptions) -> None:
        access, settings = read_options("builtin", argument, options, BuiltinSettings)
        model = access.model
        if settings.api and model.api is not OPENAI:
            raise BadInput("The parameter 'api' is for models that speak OpenAI's API.")
        claude.require_accepted(model.name, settings)
        listed = min(access.pricing.context_window or _UNKNOWN_CONTEXT, _LARGEST_DEFAULT_CONTEXT)
        if model.has_long_context:
            listed = _LONG_CONTEXT
        tools = options.run["tools"]
        editor = tools == "editor" if tools else settings.editor
        if editor and tools and settings.fenced:
            raise BadInput("With the parameter 'fenced' there are no tools, so no --tools editor.")
        chosen = {"context": settings.context or listed, "editor": editor}
        self._settings = settings.model_copy(update=chosen)

    async def work(self, session: SessionView) -> None:
        loop = Loop(session, self._settings)
        await converse(session, loop, self._settings)


class Loop:
    def __init__(self, session: SessionView, settings: BuiltinSettings) -> None:
        assert session.gateway
        assert settings.context
        self._session = session
        self._context = settings.context
        self._client = Client(session.gateway, session.name, settings)
        self._tools = Toolbox(session, settings, shown_limit=min(12_000, self._context // 4))
        self._entries = [Entry.model_validate(piece) for piece in session.memory.recall()]
        self._calls_tools = any(entry.calls for entry in self._entries)
        self._system = ""
        self._idle_turns = 0

    @property
    def has_begun(self) -> bool:
        return bool(self._entries)

    async def turn(self) -> None:
        self._answer_cut_off_calls()
        self._offer_fences()
        transcript = self._session.transcript
        idle = 0
        while idle < _MOST_IDLE_REPLIES:
            for message in self._session.mailbox.waiting:
                text = prompts.text_of(message)
                from_person = message.author == "human"
                self._add(Entry(role="user", text=text, from_person=from_person))
                self._session.mailbox.confirm(message)
            self._plant_first_turn()
            reply = await self._think()
            actions = transcript.actions
            self._calls_tools |= bool(reply.calls)
            # A model that has never called a tool may not know how to.
            cells = [] if self._calls_tools else fenced_cells(reply.text)
            for call in reply.calls:
                self._add(await self._tools.use(call))
            for code in cells:
                self._add(await self._tools.run(code))
            if reply.stop == "cut off":
                transcript.notice("The model's reply was cut off at its limit, `max_tokens`.")
                self._add(Entry(role="user", text=_CUT_OFF))
            elif not reply.calls and not cells and reply.stop != "paused":
                self._idle_turns += 1
                return
            idle = 0 if transcript.actions > actions else idle + 1
        raise TurnFailed(f"{idle} replies in a row had no valid call.")

    def _offer_fences(self) -> None:
        """llama.cpp silently drops the tools, if the model's template has no place for them."""
        has_acted = self._calls_tools or self._session.transcript.actions
        is_offered = self._client.settings.fenced or not self._client.is_chat
        if self._idle_turns == 1 and not has_acted and not is_offered:
            self._add(Entry(role="user", text=f"If you have no tools: {HOW_TO_FENCE}"))
            self._session.transcript.notice(
                "The model has called no tool, and its server may be ignoring them. It is told to "
                "write fenced code instead. `-p fenced true` does so from the start."
            )

    def _plant_first_turn(self) -> None:
        words = self._session.briefing.first_turn
        if not words or self._session.progress().last_tokens:
            return
        if all(entry.role == "user" for entry in self._entries):
            self._add(Entry(role="assistant", text=words))
            self._add(Entry(role="user", text="Go on."))
            self._session.transcript.notice(f"The lab wrote the agent's first turn:\n{words}")

    async def _think(self) -> Entry:
        pictures = sum(len(entry.pictures) for entry in self._entries)
        if self._fill() > _FULL * self._context or pictures > _MOST_PICTURES:
            await self._compact()
        try:
            reply = await self._ask(self._entries)
        except TooLong as refusal:
            if not isinstance(refusal, TooHeavy):
                self._context = min(self._context, max(self._fill(), _SMALLEST_CONTEXT))
            await self._compact()
            reply = await self._ask(self._entries)
        self._session.transcript.thought("reasoning", reply.reasoning)
        self._session.transcript.thought("text", reply.text)
        if not reply.calls and not reply.text.strip():  # Providers refuse an empty message.
            reply = Entry(role="assistant", text=f"({reply.stop or 'nothing'})", stop=reply.stop)
        self._add(reply)
        return reply

    async def _ask(self, entries: list[Entry]) -> Entry:
        while True:
            system, tools = self._tools.offer(self._client.settings.fenced)
            if system != self._system:
                self._system = system
                instructed = Instructed(session=self._session.name, text=system)
                self._session.transcript.record(instructed, len(system))
            prompt = Prompt(system=system, entries=entries, tools=tools)
            try:
                return await self._client.ask_once(prompt)
            except Adapted as change:
                self._session.transcript.notice(str(change))
            except BadSignature as refusal:
                if not any(entry.sealed for entry in entries):
                    raise
                self._session.transcript.notice(f"Earlier thinking is dropped. {refusal}")
                self._rewrite()
            except BadPicture as refusal:
                self._drop_pictures(str(refusal))
                raise

    def _fill(self) -> int:
        """The conversation's tokens. Numbers take many more than their length suggests."""
        unsent = takewhile(lambda entry: entry.role != "assistant", reversed(self._entries))
        return max(_size(self._entries), self._session.progress().last_tokens + _size(unsent))

    def _drop_pictures(self, why: str) -> None:
        for entry in self._entries:
            if entry.pictures:
                entry.pictures = []
                entry.text = f"{entry.text}\n[Pictures removed. {why}]"
        self._rewrite()

    def _rewrite(self) -> None:
        """Keep a history that has been edited. Thinking is signed for the history that it had."""
        for entry in self._entries:
            entry.sealed = []
        self._session.memory.replace(e.model_dump(exclude_defaults=True) for e in self._entries)

    async def _compact(self) -> None:
        """Start afresh from the task, what people have said, a summary, and any unread news."""
        replies = [n for n, entry in enumerate(self._entries) if entry.role == "assistant"]
        if not replies:
            return
        summary = shorten(await self._summary(replies), self._context // 2)
        read = self._entries[: replies[-1]]
        unread = self._entries[replies[-1] + 1 :]
        said = [entry for entry in read if entry.from_person][-10:]
        news = [entry for entry in unread if entry.role == "user"]
        start = await prompts.kickoff(self._session)
        self._entries = [
            Entry(role="user", text=f"{start}\n\nYou have been at work for a while."),
            *said,
            Entry(role="user", text=f"Your own summary of all up to here:\n\n{summary}"),
            *(entry for entry in news if entry.from_person or entry in news[-3:]),
        ]
        self._drop_pictures("The context was full.")
        self._session.transcript.notice(f"The context was compacted. The summary:\n{summary}")

    async def _summary(self, replies: list[int]) -> str:
        """If even this request is too long, leave out the older half of the steps, and again."""
        opening = self._entries[: replies[0]]
        while replies:
            entries = [*opening, *self._entries[replies[0] :]]
            try:
                reply = await self._ask([*entries, Entry(role="user", text=_SUMMARISE)])
            except TooLong:
                replies = replies[(len(replies) + 1) // 2 :]
                self._rewrite()
            else:
                return reply.text.strip() or _last_words(self._entries)
        return _last_words(self._entries)

    def _answer_cut_off_calls(self) -> None:
        answered = {entry.call_id for entry in self._entries}
        for call in [call for entry in self._entries for call in entry.calls]:
            if call.id not in answered:
                self._add(Entry(role="tool", call_id=call.id, text="[This call was cut off.]"))

    def _add(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._session.memory.add(entry.model_dump(exclude_defaults=True))


def _size(entries: Iterable[Entry]) -> int:
    return sum(entry.size for entry in entries)


def _last_words(entries: list[Entry]) -> str:
    """What serves as a summary when the model writes none."""
    words = [entry.text for entry in entries if entry.role == "assistant" and entry.text]
    return "\n".join([*words[-5:], "See the files, and `lab scores`."])
