"""Tell a session, and whoever reads its record, which limit it has passed and by how much."""

import time

from envkernel.recording.transcript import Transcript
from envkernel.sandbox.base import Excess, Limits
from envkernel.session.mailbox import Mailbox
from judge.units import format_size

_RECENT_S = 10
_WHAT_HAPPENED = {
    "nothing": "Delete files now, in the workspace or your home folder. If it grows further, all "
    "your programs will be killed.",
    "process": "The process that used the most was killed. The others are still running.",
    "sandbox": "All your programs were killed, and /tmp is empty. The workspace is kept.",
}


class ExcessTeller:
    def __init__(self, limits: Limits, transcript: Transcript, mailbox: Mailbox | None) -> None:
        """Without a `mailbox`, the agent is not one that reads messages."""
        self._limits = limits
        self._transcript = transcript
        self._mailbox = mailbox
        self._latest: tuple[float, Excess] | None = None

    def __call__(self, excess: Excess) -> None:
        self._latest = time.monotonic(), excess
        text = f"{self._how_much(excess)} {_WHAT_HAPPENED[excess.killed]}"
        self._transcript.notice(text)
        if self._mailbox and not any(each.text == text for each in self._mailbox.waiting):
            self._mailbox.post("lab", text)

    def advice(self) -> str:
        """For the reason of a session that has failed, if a limit may be why."""
        if self._latest is None or time.monotonic() - self._latest[0] > _RECENT_S:
            return ""
        excess = self._latest[1]
        return f"\n{self._how_much(excess)} `envlab resume --{excess.of}` raises the limit."

    def _how_much(self, excess: Excess) -> str:
        limit = getattr(self._limits, excess.of)
        spell = "{:,}".format if excess.of == "processes" else format_size
        text = f"The {excess.of} limit of {spell(limit)} was passed"
        if excess.used is None:
            return f"{text}: a program asked for more."
        return f"{text} by {spell(excess.used - limit)}, with {spell(excess.used)} in use."
