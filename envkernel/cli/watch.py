"""`envlab watch`: all that every session does, with a line to type in. Leaving stops nothing."""

import asyncio
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from rich.console import Console

from envkernel import Run
from envkernel.cli.live import REFRESH_S
from envkernel.cli.narration import Narrator, status_line
from envkernel.host.aio import first
from judge.errors import LabError
from judge.ledger.home import RunFolder
from judge.ledger.reader import LedgerReader
from judge.text import printable

_CATCH_UP = 60


class Watch:
    def __init__(self, run: Run, out: TextIO) -> None:
        self._run = run
        self._out = out
        self._reader = LedgerReader(RunFolder(run.path))
        self._narrator = Narrator(self._reader.state, everything=True)
        self._console = Console(file=out, highlight=False, soft_wrap=True)

    def until_over(self) -> None:
        self._show_news(most=_CATCH_UP)
        if not self._reader.state.live:
            return
        if sys.stdin.isatty() and self._out.isatty():
            asyncio.run(self._with_prompt())
        else:
            threading.Thread(target=self._send_piped_lines, daemon=True).start()
            asyncio.run(self._follow())

    async def _with_prompt(self) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.patch_stdout import patch_stdout

        def toolbar() -> str:
            status = status_line(self._reader.state, self._run.time_left).plain
            return f" {status}  |  Ctrl-D leaves"

        async def converse() -> None:
            with suppress(EOFError, KeyboardInterrupt):
                while True:
                    self._send(await prompt.prompt_async(), print)

        prompt: PromptSession[str] = PromptSession(
            "say> ", bottom_toolbar=toolbar, refresh_interval=0.5, erase_when_done=True
        )
        with patch_stdout(raw=True):
            self._console.file = sys.stdout
            await first(converse(), self._follow())

    async def _follow(self) -> None:
        while self._reader.state.live:
            await asyncio.sleep(REFRESH_S)
            self._show_news()

    def _show_news(self, most: int | None = None) -> None:
        told = map(self._narrator.tell, self._reader.new_events())
        for line in deque(filter(None, told), maxlen=most):
            self._console.print(line)

    def _send_piped_lines(self) -> None:
        # Not sys.stdin itself, whose lock a waiting thread would hold as Python exits.
        with suppress(OSError, ValueError), open(0, closefd=False, errors="replace") as lines:
            for line in lines:
                self._send(line, lambda text: print(text, file=sys.stderr))

    def _send(self, line: str, complain: Callable[[str], None]) -> None:
        """`@NAME text` is for one session, and anything else for all."""
        name, _, rest = line.strip().partition(" ")
        sessions = self._reader.state.sessions
        addressed = name.startswith("@") and (name[1:] in sessions or len(sessions) > 1)
        try:
            if addressed:
                self._run.say(rest, session=name[1:])
            elif line.strip():
                self._run.say(line.strip())
        except LabError as error:
            complain(f"Not sent: {printable(str(error))}")
