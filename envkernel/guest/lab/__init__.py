"""Talk to the lab from inside a session: `lab submit`, `lab.submit()` or `%submit`."""

from __future__ import annotations

import os
import sys

from .link import LabError, Refused, answers, request
from .replies import (
    Answer,
    Finished,
    Hit,
    Hits,
    Inbox,
    Installed,
    Machine,
    Message,
    Page,
    Scores,
    Sent,
    Time,
    Verdict,
)
from .worlds import World

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = [
    "LabError",
    "Refused",
    "ask",
    "fetch",
    "gpu",
    "inbox",
    "install",
    "machine",
    "say",
    "scores",
    "search",
    "submit",
    "time",
    "verdict",
    "world",
]

_KEPT_OF_A_STREAM = 1 << 24

world = World()


def submit(message: str = "", wait: bool = True) -> Verdict:
    """Send the task's files to the judge. With -m TEXT, say what they are and what changed."""
    if flush := getattr(sys.stdout, "flush", None):
        flush()  # So that the record shows earlier output before the verdict.
    return Verdict(request("submit", message=message, wait=wait))


def verdict(ticket: int | str, wait: bool = True) -> Verdict:
    """Wait for the verdict of a `submit --no-wait`. With --no-wait, only look."""
    return Verdict(request("verdict", ticket=ticket, wait=wait))


def scores() -> Scores:
    """List this session's verdicts, oldest first."""
    return Scores(map(Verdict, request("scores")))


def time() -> Time:
    """Show how much time is left. At zero, everything here is killed and the workspace graded."""
    return Time(request("time"))


def machine() -> Machine:
    """Show the cores, memory, disk, packages and compilers, and how to run a long job."""
    return Machine(text=request("machine"))


def inbox() -> Inbox:
    """Read new messages from the researcher."""
    return Inbox(map(Message, request("inbox")))


def say(text: str) -> Sent:
    """Tell the researcher something, and go on."""
    return Sent(request("say", text=text))


def ask(text: str, timeout: float | str = 60) -> Answer:
    """Ask the researcher, and wait a minute (or --timeout 5m). There may be nobody there."""
    request("ask", text=text, timeout=timeout)
    messages = inbox()
    answers = [message.text for message in messages if message.author == "human"]
    return Answer(answer="\n".join(answers) or None, messages=messages)


def install(*packages: str | list[str]) -> Installed:
    """Install Python packages by name, such as numba or 'sympy>=1.13'. Submitted code gets them."""
    import importlib

    names = [name for each in packages for name in (each if isinstance(each, list) else [each])]
    installed = Installed(request("install", packages=names))
    importlib.invalidate_caches()
    return installed


def search(query: str) -> Hits:
    """Search the web, if the run allows it."""
    return Hits(map(Hit, request("search", query=query)))


def fetch(url: str, render: bool = False, out: str | os.PathLike[str] | None = None) -> Page:
    """Get a page as text, or save it with --out FILE. --render uses a browser, for a screenshot."""
    import binascii

    page = request("fetch", url=url, render=render, save=out is not None)
    name = page.pop("name")
    data = page.pop("data")
    if data is None:
        return Page(page, path=None)
    path = os.path.abspath(out or f"/tmp/fetched/{name}")
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(binascii.a2b_base64(data))
    except OSError as error:
        raise LabError(f"{path} cannot be written: {error.strerror}") from None
    return Page(page, path=path)


def gpu(command: str | list[str], *, quiet: bool = False) -> Finished:
    """Wait for a GPU, and run a command with it. That shares your files, but not /tmp."""
    argv = ["sh", "-c", command] if isinstance(command, str) else list(map(str, command))
    kept = {"stdout": bytearray(), "stderr": bytearray()}
    for part in answers("gpu", argv=argv, cwd=os.getcwd(), env=dict(os.environ)):
        if stream := part.get("stream"):
            data = part["bytes"].encode("latin-1")
            kept[stream] += data[: _KEPT_OF_A_STREAM - len(kept[stream])]
            if not quiet:
                _show(data, getattr(sys, stream))
    return Finished(part, **{name: data.decode(errors="replace") for name, data in kept.items()})


def _show(data: bytes, stream: Any) -> None:
    """A kernel's streams take only text."""
    stream.flush()
    if hasattr(stream, "buffer"):
        stream.buffer.write(data)
    else:
        stream.write(data.decode(errors="replace"))
    stream.flush()
