"""The session's socket, which is its only link to the supervisor."""

from __future__ import annotations

import _socket  # `socket` and `argparse` would each add a third to the time of `lab time`.
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_CHANNEL = os.environ.get("ENVLAB_CHANNEL", "lab")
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


class Refused(LabError):
    """A submission was not taken. `wait_s` is the time to wait, or None if that will not help."""

    wait_s: float | None = None


class UsageError(LabError):
    """The words of a command are wrong."""


def request(op: str, **fields: Any) -> Any:
    (answer,) = answers(op, **fields)
    return answer


def answers(op: str, **fields: Any) -> Iterator[Any]:
    """One connection for each request, so that threads and forked workers need no care."""
    for reply in _replies(json.dumps({"op": op, **fields}).encode() + b"\n"):
        if "wait_s" in reply:
            refusal = Refused(reply["error"])
            refusal.wait_s = reply["wait_s"]
            raise refusal
        if "error" in reply:
            raise (UsageError if reply.get("bad_input") else LabError)(reply["error"])
        yield reply["ok"] if "ok" in reply else reply["part"]


def _replies(line: bytes) -> Iterator[dict[str, Any]]:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(f"/run/envlab/{_CHANNEL}")
        connection.sendall(line)
        with open(connection.fileno(), "rb", closefd=False) as lines:
            while "part" in (reply := json.loads(lines.readline())):
                yield reply
        yield reply
    except FileNotFoundError:
        raise LabError(_NO_TASK) from None
    except (OSError, ValueError):
        raise LabError("The lab did not answer. The session may be over.") from None
    finally:
        connection.close()
