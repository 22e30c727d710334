"""Cut endless output: keep its start and its end, and mark the gap."""

import re
from typing import Literal

from judge.text import printable
from judge.units import KB, MB, format_size

Stream = Literal["stdout", "stderr"]

MAX_RICH = 20 * MB
"""Pictures, HTML and other rich output of one cell."""
MAX_MESSAGE = 64 * MB
"""Any one message from a kernel."""
RICH_CUT = f"\n[output cut: this cell has shown more than {format_size(MAX_RICH)} of rich output]\n"


class OutputCut:
    """Lets `limit` characters through, then holds back all but the last few."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._seen = 0
        self._tail = ""
        self._held = 0

    @property
    def is_cut(self) -> bool:
        return self._seen > self._limit

    def feed(self, text: str) -> str:
        """Return the part of `text` to pass on now."""
        room = max(0, self._limit - self._seen)
        had_a_gap = self._held > len(self._tail)
        self._seen += len(text)
        if len(text) <= room:
            return text
        self._held += len(text) - room
        self._tail = (self._tail + text[room:])[-min(self._limit, 8 * KB) :]
        if had_a_gap or self._held == len(self._tail):
            return text[:room]
        return f"{text[:room]}\n[output cut after {self._limit:,} characters]\n"

    def finish(self) -> str:
        """Return the end that was held back, if anything was."""
        tail = self._tail
        missing = self._held - len(self._tail)
        self._tail = ""
        self._held = 0
        return f"[{missing:,} characters left out; the end follows]\n{tail}" if missing else tail


def as_shown(output: str) -> str:
    """For a model: without colours, and of a progress bar only its last state."""
    lines = output.replace("\r\n", "\n")
    return printable(re.sub(r"(?m)^.*\r(?=.)", "", lines).replace("\r", "")).rstrip()
