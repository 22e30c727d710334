"""A magic for each of the `lab` tools."""

import functools
import re
import shlex
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.inputtransformer2 import HelpEnd
from IPython.core.magic import (
    Magics,
    line_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
    output_can_be_silenced,
)
from IPython.display import Image, display

from envkernel.guest.lab.words import TOOLS, command

_TALKS = re.compile(r"(%|!.*\blab )(ask|say|search|fetch|submit -)\b")
_TAKE_PROSE = ("say", "ask", "search")


class _HelpUnlessTalking(HelpEnd):
    """IPython would read `%ask Which one?` as a request for help on `one`."""

    @classmethod
    def find(cls, tokens_by_line: list[list[Any]]) -> Any:
        others = [line for line in tokens_by_line if not _TALKS.search(line[0].line)]
        return super().find(others)  # type: ignore[no-untyped-call]


@magics_class
class LabMagics(Magics):
    def __init__(self, shell: Any) -> None:
        self._ipython_time = shell.find_line_magic("time")
        super().__init__(shell)
        transformers = shell.input_transformer_manager.token_transformers
        transformers[transformers.index(HelpEnd)] = _HelpUnlessTalking
        for name, tool in TOOLS.items():
            if name != "time":
                magic = functools.wraps(tool, updated=())(functools.partial(_call, name))
                shell.register_magic_function(magic, "line", name)

    @no_var_expand
    @needs_local_scope
    @output_can_be_silenced
    @line_magic
    def time(self, line: str, local_ns: dict[str, Any] | None = None) -> object:
        """Alone, show the time left. Before a statement, time it, as IPython's %time does."""
        if line.strip() in ("", "--json"):
            return _call("time", line)
        return self._ipython_time(line, local_ns=local_ns)


def _words(line: str) -> list[str]:
    """As a shell reads them, unless a lone apostrophe shows that they are plain text."""
    try:
        return shlex.split(line) if re.search(r"(^|\s)[\"']", line) else line.split()
    except ValueError:
        return line.split()


def _call(name: str, line: str) -> object:
    """Print the result, wherever in a cell this is, and return it for `verdict = %submit`."""
    words = line.split() if name in _TAKE_PROSE else _words(line)
    if name == "gpu" and (shell := re.fullmatch(r"(--json )?\s*(?:-- )?(.+)", line)):
        words = ["--", shell[2]]
        if shell[1]:
            words.insert(0, "--json")
    result, text = command(name, words)
    if text:
        print(text)
    if name == "world" and result.picture:
        display(Image(filename=result.picture))
    events = get_ipython().events  # type: ignore[union-attr]

    def show_again_in_later_cells() -> None:
        del result._ipython_display_
        events.unregister("post_execute", show_again_in_later_cells)

    result._ipython_display_ = lambda: None  # As a cell's last line, it would show twice.
    events.register("post_execute", show_again_in_later_cells)
    return result
