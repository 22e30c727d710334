"""What all model agents share: the prompts, the deadline's warning, going on, and restarts."""

import asyncio
from typing import Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from envkernel.agents import prompts
from envkernel.host.aio import cancel, first
from envkernel.models.access import Access
from envkernel.models.failures import TurnFailed
from envkernel.models.providers import ANTHROPIC, OPENAI
from envkernel.session.agent import AgentOptions
from envkernel.session.view import SessionView
from judge.errors import BadInput, LabError, suggest
from judge.tasks.manifest import Duration
from judge.units import format_duration
from judge.validation import reason_of

OBEYED = (
    "effort",
    "explore",
    "reflect_every",
    "nudge reflect",
    "nudge in-prompt",
    "nudge order",
)
"""The options that every model agent obeys."""
_ALSO_OPTIONS = ("effort", "temperature")
"""Parameters that are options of the run too."""
MAX_FAILURES = 5
_SHORT_TURN_S = 60.0
_LONGEST_PAUSE_S = 210.0
"""With a short turn, less than the five minutes that a provider keeps its cache."""


class Settings(BaseModel):
    """The `-p` parameters of every model agent."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    keep_going: bool = True
    warn: Duration | None = None
    idle: Duration = 3600.0
    effort: str | None = None


S = TypeVar("S", bound=Settings)


class Conversation(Protocol):
    @property
    def has_begun(self) -> bool:
        """Whether the model has the task in its history."""

    async def turn(self) -> None:
        """Pass on the session's messages, and work until the model stops. Raises TurnFailed."""


def read_options(
    name: str, argument: str, options: AgentOptions, kind: type[S], api: str | None = None
) -> tuple[Access, S]:
    if argument:
        raise BadInput(f"The agent '{name}' takes no argument. Use --model, and -p NAME VALUE.")
    if options.access is None:
        models = " or ".join(
            f"{each}/NAME" for each in ([api] if api else (ANTHROPIC.name, OPENAI.name))
        )
        raise BadInput(f"The agent '{name}' needs --model {models}.")
    factors = {name: options.run[name] for name in _ALSO_OPTIONS if options.run[name] is not None}
    if str(factors.get("effort")).isdecimal():
        factors["effort"] = int(factors["effort"])
    if twice := sorted(factors.keys() & options.params):
        raise BadInput(f"{twice[0]} is given twice, as an option and as a parameter. Give one.")
    factors = {name: value for name, value in factors.items() if name in kind.model_fields}
    try:
        return options.access, kind.model_validate(options.params | factors)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    parameter = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        hint = suggest(parameter, kind.model_fields)
        raise BadInput(f"The agent '{name}' has no parameter '{parameter}'. {hint}")
    why = reason_of(error).rstrip(".")
    raise BadInput(f"The parameter '{parameter}' cannot be {error['input']!r}: {why}.")


async def converse(session: SessionView, conversation: Conversation, settings: Settings) -> None:
    """Return when the model is done and is not to be told to go on."""
    clock = session.clock

    async def say(going_on: str) -> None:
        if conversation.has_begun:
            session.mailbox.post("lab", going_on)
        elif not any(
            message.text.startswith(prompts.OPENING) for message in session.mailbox.waiting
        ):
            session.mailbox.post("lab", await prompts.kickoff(session))

    if not any(message.author == "lab" for message in session.mailbox.waiting):
        await say(prompts.resumed(clock.left_s))  # Otherwise, its deliverable has been sent back.
    warning = asyncio.create_task(warn_of_deadline(session, settings.warn))
    pace = _Pace(session, settings.idle)
    try:
        while True:
            pace.begin_turn()
            try:
                await conversation.turn()
            except TurnFailed as failure:
                await pace.after_failure(str(failure))
                await say(prompts.restarted(clock.left_s, str(failure)))
                continue
            if session.mailbox.waiting:
                continue
            goes_on = settings.keep_going and session.progress().has_more_to_do
            if not goes_on or not await pace.after_turn():
                return
            if not session.mailbox.waiting:
                await say(prompts.keep_going(session))
    finally:
        await cancel(warning)


def warning_margin(limit_s: float, wanted_s: float | None) -> float:
    return wanted_s or min(300, limit_s / 5)


async def warn_of_deadline(session: SessionView, before_s: float | None = None) -> None:
    """Tell the agent when its deadline is near, and when that has moved. Ends when cancelled."""
    clock = session.clock
    while True:
        limit = clock.limit_s
        near = clock.until_left(warning_margin(limit, before_s))
        await first(near, clock.until_limit_exceeds(limit))
        if clock.limit_s == limit:
            session.mailbox.post("lab", prompts.deadline(session))
            await clock.until_limit_exceeds(limit)
        session.mailbox.post("lab", prompts.extended(clock.left_s))


class _Pace:
    """Keeps an agent that fails, or has nothing more to do, from spinning."""

    def __init__(self, session: SessionView, idle_s: float) -> None:
        self._session = session
        self._idle_s = idle_s
        self._failures = self._short_turns = 0
        self._idle_since: float | None = None

    def begin_turn(self) -> None:
        self._began = self._session.clock.elapsed_s
        self._before = self._session.progress()

    async def after_failure(self, reason: str) -> None:
        gateway = self._session.gateway
        if self._took_long or (gateway and gateway.outage.reason):  # The gateway paces an outage.
            self._failures = 0
        self._failures = 1 if self._acted and self._improved else self._failures + 1
        if self._failures >= MAX_FAILURES:
            raise LabError(f"The agent failed {MAX_FAILURES} times in a row. {reason}")
        self._session.transcript.notice(f"The agent is restarted in its conversation. {reason}")
        await asyncio.sleep(0.25 * 2 ** (self._failures - 1))

    async def after_turn(self) -> bool:
        """Pause after short turns that gained nothing, longer each time. False to give up."""
        self._failures = 0
        now = self._session.clock.elapsed_s
        # By the clock and not by turns, because it may be waiting for a job in the background.
        self._idle_since = None if self._acted else self._idle_since or now
        if self._idle_since and now - self._idle_since >= self._idle_s:
            idle = format_duration(self._idle_s)
            self._session.transcript.notice(f"The agent did nothing for {idle}.")
            return False
        self._short_turns = 0 if self._took_long or self._improved else self._short_turns + 1
        if self._short_turns > 1:
            pause = min(_LONGEST_PAUSE_S, 2.0 ** min(self._short_turns - 3, 10))
            await self._session.mailbox.pause(pause)
        return True

    @property
    def _acted(self) -> bool:
        return self._session.progress().actions > self._before.actions

    @property
    def _improved(self) -> bool:
        """Never where scores are withheld: the length of a pause would give them away."""
        return self._session.progress().best != self._before.best

    @property
    def _took_long(self) -> bool:
        return self._session.clock.elapsed_s - self._began > _SHORT_TURN_S
