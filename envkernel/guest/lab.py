"""Talk to the lab from inside a session: `lab submit`, `lab.submit()` or `%submit`."""

from __future__ import annotations

import _socket  # `socket` and `argparse` would each add a third to the time of `lab time`.
import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    _Fields = dict[str, Any]
else:
    _Fields = dict

__all__ = ["LabError", "scores", "submit", "time"]

_SOCKET = "/run/envlab/lab"
_NO_TASK = (
    "This kernel has no task, so it has no judge and no budget. Choose one with the variable "
    "ENVLAB_TASK before the kernel starts, as in\n"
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


class Scores(list[Verdict]):
    def __str__(self) -> str:
        lines = [f"{_clock(v.elapsed_s)}  {str(v).splitlines()[0]}" for v in self]
        return "\n".join(lines) or "Nothing has been submitted yet."

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def submit() -> Verdict:
    """Send the files that the task names to the judge, and wait for the verdict."""
    if flush := getattr(sys.stdout, "flush", None):
        flush()  # So that the record shows earlier output before the verdict.
    return Verdict(_ask("submit"))


def scores() -> Scores:
    """List this session's verdicts, oldest first."""
    return Scores(map(Verdict, _ask("scores")))


def time() -> Time:
    """Show how much time is left. At zero, everything here is killed and the workspace graded."""
    return Time(_ask("time"))


TOOLS = {tool.__name__: tool for tool in (submit, scores, time)}


def main(argv: list[str]) -> int:
    """The shell command. Exit status: 0 done, 1 failed (an `error` verdict too), 2 bad input."""
    argv = [word.removesuffix("\r") for word in argv]  # From a script saved on Windows.
    words = [word for word in argv if word != "--json"]
    wants_help = not words or bool({"-h", "--help", "help"} & set(words))
    if wants_help:
        print(_usage())
        return 0
    if words[0] not in TOOLS or len(words) > 1:
        extra = words[0] if words[0] not in TOOLS else words[1]
        print(f"lab: unexpected argument {extra!r}. See `lab --help`.", file=sys.stderr)
        return 2
    try:
        result = TOOLS[words[0]]()
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    print(json.dumps(result) if "--json" in argv else result)
    return int(isinstance(result, Verdict) and result.status == "error")


def _usage() -> str:
    lines = [f"  {name:8}{tool.__doc__}" for name, tool in TOOLS.items()]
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
        raise LabError(reply["error"])
    return reply["ok"]


def _clock(seconds: float) -> str:
    minutes, secs = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{secs:02}"
