"""Talk to the lab from inside a session: `lab submit`, `lab.submit()` or `%submit`."""

from __future__ import annotations

import _socket  # `socket` and `argparse` would each add a third to the time of `lab time`.
import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    _Fields = dict[str, Any]
    _Items = list[Any]
else:
    _Fields = dict
    _Items = list

__all__ = ["LabError", "ask", "inbox", "say", "scores", "submit", "time"]

_SOCKET = "/run/envlab/" + os.environ.get("ENVLAB_CHANNEL", "lab")
_NO_TASK = (
    "This kernel has no task, so it has no judge and no budget. In JupyterLab, start a run from "
    "the notebook's toolbar. Elsewhere, set ENVLAB_TASK before the kernel starts, as in\n"
    "  ENVLAB_TASK=circle-packing papermill in.ipynb out.ipynb -k envkernel\n"
    "`envlab tasks` lists the bundled tasks. A path to your own works too."
)


class LabError(Exception):
    """The lab refused a request, or could not be reached."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [f"LabError: {self}"]


class _Reply(_Fields):
    """A dict whose fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no field {name!r}; there are: {', '.join(self)}") from None

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class Verdict(_Reply):
    """`status` (valid, invalid or error), `score`, `feedback`, `metrics`, `number`, `best`."""

    def __str__(self) -> str:
        score = f", score {self.score!r}" if self.status == "valid" else ""
        line = f"Submission {self.number}: {self.status}{score}{' (best so far)' * self.best}"
        metrics = ", ".join(f"{name} = {value:g}" for name, value in self.metrics.items())
        return "\n".join(filter(None, (line, self.feedback, metrics)))


class Time(_Reply):
    """`left_s`, `elapsed_s` and `limit_s`, in seconds."""

    def __str__(self) -> str:
        return f"{_clock(self.left_s)} left of {_clock(self.limit_s)}"


class Message(_Reply):
    """`author` ("human" or "lab") and `text`."""

    def __str__(self) -> str:
        return f"{'The researcher' if self.author == 'human' else 'The lab'} says: {self.text}"


class Sent(_Reply):
    def __str__(self) -> str:
        return "Sent."


class Answer(_Reply):
    """`answer`, which is None if nobody answered; and `messages`, all that were waiting."""

    def __str__(self) -> str:
        silence = ["No answer came. Go on with your own best judgement."] * (self.answer is None)
        return "\n".join([*map(str, self.messages), *silence])


class _Replies(_Items):
    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class Inbox(_Replies):
    def __str__(self) -> str:
        return "\n".join(map(str, self)) or "No new messages."


class Scores(_Replies):
    def __str__(self) -> str:
        lines = [f"{_clock(v.elapsed_s)}  {str(v).splitlines()[0]}" for v in self]
        return "\n".join(lines) or "Nothing has been submitted yet."


def submit(message: str = "") -> Verdict:
    """Send the task's files to the judge. With -m TEXT, say what they are and what changed."""
    if flush := getattr(sys.stdout, "flush", None):
        flush()  # So that the record shows earlier output before the verdict.
    return Verdict(_ask("submit", message=message))


def scores() -> Scores:
    """List this session's verdicts, oldest first."""
    return Scores(map(Verdict, _ask("scores")))


def time() -> Time:
    """Show how much time is left. At zero, everything here is killed and the workspace graded."""
    return Time(_ask("time"))


def inbox() -> Inbox:
    """Read new messages from the researcher."""
    return Inbox(map(Message, _ask("inbox")))


def say(text: str) -> Sent:
    """Tell the researcher something, and go on."""
    return Sent(_ask("say", text=text))


def ask(text: str, timeout: float | str = 60) -> Answer:
    """Ask the researcher, and wait a minute (or --timeout 5m). There may be nobody there."""
    _ask("ask", text=text, timeout=timeout)
    messages = inbox()
    answers = [message.text for message in messages if message.author == "human"]
    return Answer(answer="\n".join(answers) or None, messages=messages)


TOOLS: dict[str, Any] = {tool.__name__: tool for tool in (submit, scores, time, inbox, say, ask)}
_TAKE_TEXT = ("say", "ask")


class UsageError(LabError):
    """The words of a command are wrong."""


def command(name: str, words: list[str]) -> tuple[Any, str]:
    """Call a tool with the words of a shell command or a magic. Returns the result and its text."""
    if name not in TOOLS:
        raise UsageError(f"unknown command {name!r}. See `lab --help`.")
    rest = [word for word in words if word != "--json"]
    arguments = {}
    if name == "ask" and "--timeout" in rest[:-1]:
        arguments["timeout"] = rest.pop(rest.index("--timeout") + 1)
        rest.remove("--timeout")
    if name == "submit" and rest[:1] in (["-m"], ["--message"]):
        if len(rest) == 1:
            raise UsageError(f"{rest[0]} needs some text after it.")
        arguments["message"], rest = " ".join(rest[1:]), []
    wrong = [word for word in rest if name not in _TAKE_TEXT or _is_option(word)]
    if wrong:
        raise UsageError(f"unexpected argument {wrong[0]!r}. See `lab --help`.")
    if name in _TAKE_TEXT:
        arguments["text"] = " ".join(rest)
    result = TOOLS[name](**arguments)
    return result, json.dumps(result) if "--json" in words else str(result)


def main(argv: list[str]) -> int:
    """The shell command. Exit status: 0 done, 1 failed (an `error` verdict too), 2 bad input."""
    # The \r is from a script saved on Windows.
    words = sorted((word.removesuffix("\r") for word in argv), key=lambda word: word == "--json")
    if words[:1] in ([], ["help"], ["--json"]) or {"-h", "--help"} & set(words):
        print(_usage())
        return 0
    try:
        result, text = command(words[0], words[1:])
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    print(text)
    return int(isinstance(result, Verdict) and result.status == "error")


def _is_option(word: str) -> bool:
    return word.startswith("--") and word[2:3].isalpha() and " " not in word


def _usage() -> str:
    lines = [
        f"  {name + ' TEXT' * (name in _TAKE_TEXT):10}{tool.__doc__}"
        for name, tool in TOOLS.items()
    ]
    return "\n".join(["usage: lab COMMAND [--json]", "", *lines])


def _ask(op: str, **fields: Any) -> Any:
    """One connection for each request, so that threads and forked workers need no care."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(_SOCKET)
        connection.sendall(json.dumps({"op": op, **fields}).encode() + b"\n")
        reply = json.loads(b"".join(iter(lambda: connection.recv(1 << 16), b"")))
    except FileNotFoundError:
        raise LabError(_NO_TASK) from None
    except (OSError, ValueError):
        raise LabError("The lab did not answer. The session may be over.") from None
    finally:
        connection.close()
    if "error" in reply:
        raise (UsageError if reply.get("bad_input") else LabError)(reply["error"])
    return reply["ok"]


def _clock(seconds: float) -> str:
    minutes, secs = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{secs:02}"
