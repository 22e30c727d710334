"""A provider's failures: which to wait out, which to pass on, and which end the run."""

import asyncio
import json
import random
import re
import time
from contextlib import suppress

from envkernel.models.endpoint import Endpoint
from envkernel.recording.writer import LedgerWriter
from judge.ledger.events import Waited
from judge.text import shorten

TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|maximum model length|prompt is too long"
    r"|too many tokens|request_too_large",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient balance", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such) model|model\b.{0,80}\b(not found|not exist)", re.I
)
# Some servers answer these with 500, though the same request can never succeed.
_OUR_FAULT = re.compile(r"invalid_(request|prompt)|not supported|requires --jinja", re.I)

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 60.0


class TurnFailed(Exception):
    """A turn has failed, and the conversation can be tried again."""


def words_of(body: str) -> str:
    """The provider's own explanation, out of an error's body."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        parsed = json.loads(body)
        error = parsed.get("error", parsed)
        body = error if isinstance(error, str) else str(error["message"])
    return shorten(" ".join(body.split()), 600)


def remedy(endpoint: Endpoint, status: int, body: str, has_worked: bool) -> str | None:
    """What the user must do, if no retry by us or the agent can mend this failure."""
    where = endpoint.provider.url_variable
    if status == 402 or _NO_CREDIT.search(body):
        return f"Add credit to the account of {endpoint.key_variable}."
    if status == 401 or (status == 403 and not has_worked):
        return f"Check {endpoint.key_variable}, and that it is a key for {endpoint.url} ({where})."
    if not has_worked and (status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(body)):
        return (
            check_address(endpoint)
            + f" If the name {endpoint.model} is wrong, start a new run with another --model."
        )
    return None


def check_address(endpoint: Endpoint) -> str:
    provider = endpoint.provider
    ending = "usually ends" if provider.in_base_url else "does not end"
    return f"Check {provider.url_variable} (now {endpoint.url}), which {ending} with /v1."


def words_of_fault(error: Exception) -> str:
    """A network error, without the password that a proxy's URL in it may have."""
    return re.sub(r"(?<=://)[^/\s]*@| ssl:default", "", str(error)) or "it did not answer"


def is_passing(status: int, body: str) -> bool:
    """Whether the same request may work later. `status` is 200 for an error inside a stream."""
    if status in (408, 429):
        return True
    return (
        (status == 200 or status >= 500)
        and not TOO_LONG.search(body)
        and not _OUR_FAULT.search(body)
    )


class Outage:
    """Paces every request of a run while its provider is failing, and records the time lost."""

    def __init__(self, ledger: LedgerWriter, patience_s: float) -> None:
        self.reason = ""
        """The latest failure. Empty while all is well."""
        self._ledger = ledger
        self._patience_s = patience_s
        self._began = self._counted_to = self._next_try = 0.0
        self._pause_s = _FIRST_PAUSE_S

    def note(self, reason: str, retry_after: str | None = None) -> None:
        now = time.monotonic()
        if not self.reason:
            self._began = self._counted_to = now
            self._pause_s = _FIRST_PAUSE_S
        self.reason = reason
        pause = self._pause_s * random.uniform(1, 1.25)
        with suppress(ValueError):
            pause = max(pause, float(retry_after or 0))
        self._next_try = min(now + pause, self._began + self._patience_s)
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)

    def end(self) -> None:
        self.reason = ""

    async def wait(self) -> bool:
        """Pause before the next try. False if the outage has lasted too long for one."""
        if not (reason := self.reason):
            return True
        if (away := time.monotonic() - self._next_try) > 0:  # Nobody was waiting then.
            self._began += away
            self._counted_to += away
            self._next_try += away
        patient = time.monotonic() < self._began + self._patience_s
        try:
            await asyncio.sleep(self._next_try - time.monotonic())
        finally:
            lost = time.monotonic() - self._counted_to
            self._counted_to = time.monotonic()
            self._ledger.record(Waited(seconds=round(lost, 3), reason=reason))
        return patient
