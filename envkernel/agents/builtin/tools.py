"""The built-in agent's tools. Each use is a cell, so that the session's notebook can run again."""

import re

from envkernel.agents import edits
from envkernel.agents.builtin.settings import BuiltinSettings
from envkernel.agents.model_agent import warning_margin
from envkernel.models.client.entries import Call, Entry, Tool
from envkernel.session.view import SessionView

_KERNEL = (
    "a Jupyter kernel (Python), whose variables last from cell to cell. Start a line with ! to "
    "run a shell command, as in `!lab submit`. Pictures that a cell displays are shown to you."
)
_WITH_TOOLS = f"You are a researcher, working alone on a scored problem in {_KERNEL}"
_WITH_FENCES = (
    f"{_WITH_TOOLS}\n\nTo run a cell, write it in a fenced block, and end your reply:\n"
    "```python\nprint(open('task.md').read())\n```\nIts output comes in the next message."
)
_FENCE = re.compile(r"^(`{3,}) *([^`\s]*) *\n(.*?)^\1 *$", re.M | re.S)
_PYTHON = ("", "python", "python3", "py", "ipython")
_SHELL = ("bash", "sh", "shell")

_TEXT = {"type": "string"}
RUN_CELL = Tool(
    name="run_cell",
    description="Run a cell in the kernel, and get its output.",
    parameters={
        "type": "object",
        "properties": {
            "code": _TEXT,
            "timeout": {"type": "number", "description": "Seconds before it is interrupted."},
        },
        "required": ["code"],
    },
)
EDIT_FILE = Tool(
    name="edit_file",
    description="Replace the one occurrence of `old` with `new`. With no `old`, write the file.",
    parameters={
        "type": "object",
        "properties": {"path": _TEXT, "old": _TEXT, "new": _TEXT},
        "required": ["path", "new"],
    },
)


def offer(fenced: bool, editor: bool) -> tuple[str, list[Tool]]:
    """The system prompt and the tools."""
    if fenced:
        return _WITH_FENCES, []
    if editor:
        return _WITH_TOOLS, [RUN_CELL, EDIT_FILE]
    return _WITH_TOOLS, [RUN_CELL]


def fenced_cells(text: str) -> list[str]:
    return [
        f"%%bash\n{code}" if language in _SHELL else code
        for _, language, code in _FENCE.findall(text)
        if language in (*_PYTHON, *_SHELL)
    ]


class Toolbox:
    def __init__(self, session: SessionView, settings: BuiltinSettings, shown_limit: int) -> None:
        self._session = session
        self._settings = settings
        self._shown_limit = shown_limit

    async def use(self, call: Call) -> Entry:
        """A call that makes no sense is answered with why, so that the model can mend it."""
        match call.name, call.arguments:
            case "run_cell", {"code": str(code), **rest}:
                result = await self.run(code, rest.get("timeout"))
            case "edit_file", {"path": str(path), "new": str(new), **rest} if self._settings.editor:
                result = await self.run(edits.as_cell("replace", path, rest.get("old") or "", new))
            case _:
                _, tools = offer(self._settings.fenced, self._settings.editor)
                usage = "; ".join(f"{t.name} needs {t.parameters['required']}" for t in tools)
                problem = f"This call of '{call.name}' is not valid. Give a JSON object: {usage}."
                if call.arguments is None:
                    problem += " If your reply was cut off at its limit, write less at once."
                self._session.transcript.notice(problem)
                result = Entry(role="user", text=problem)
        return result.model_copy(update={"role": "tool", "call_id": call.id})

    async def run(self, code: str, timeout: object = None) -> Entry:
        wanted = isinstance(timeout, int | float) and 0 < timeout < 10**8
        seconds = float(str(timeout)) if wanted and timeout is not True else self._usual_timeout()
        cell = await self._session.cells.run(code, seconds, self._shown_limit)
        text = cell.text() or "[The cell printed nothing.]"
        if cell.action:
            cell.action.shown(text)
        return Entry(role="user", text=text, pictures=cell.pictures)

    def _usual_timeout(self) -> float:
        """Short enough that the model gets to read the deadline's warning, and to act on it."""
        clock = self._session.clock
        seconds = self._settings.cell_timeout
        margin = warning_margin(clock.limit_s, self._settings.warn)
        return min(seconds, clock.left_s - margin / 2) if clock.left_s > margin else seconds
