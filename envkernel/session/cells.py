"""Run cells in a session's kernel from inside the supervisor, and hear what they show."""

import asyncio
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import zmq

from envkernel.host.aio import first
from envkernel.host.output import OutputCut, as_shown
from envkernel.recording.transcript import Action
from envkernel.session.iopub import Recorder
from envkernel.session.kernel import KernelHost
from judge.text import printable
from judge.units import MB, format_duration

_TIME_TO_OBEY_S = 5
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MOST_PICTURES = 4
_LARGEST_PICTURE = 4 * MB


@dataclass
class CellOutput:
    """A cell's output as plain text, and its last few pictures as (media type, base64)."""

    cut: OutputCut
    pictures: list[tuple[str, str]] = field(default_factory=list)
    action: Action | None = None
    idle: asyncio.Event = field(default_factory=asyncio.Event)
    remark: str = ""
    _head: str = ""

    def text(self) -> str:
        text = as_shown(self._head + self.cut.finish())
        return "\n".join(filter(None, (text, self.remark)))

    def hear(self, action: Action, kind: str, content: dict[str, Any]) -> None:
        self.action = action
        match kind:
            case "stream":
                self._head += self.cut.feed(str(content["text"]))
            case "error":
                self._head += self.cut.feed(printable("\n".join(map(str, content["traceback"]))))
            case "display_data" | "execute_result":
                self._show(content["data"])
            case "status" if content["execution_state"] == "idle":
                self.idle.set()

    def _show(self, data: dict[str, Any]) -> None:
        self._head += self.cut.feed(f"{data.get('text/plain', '')}\n")
        if kind := next((kind for kind in _PICTURES if isinstance(data.get(kind), str)), None):
            if len(data[kind]) > _LARGEST_PICTURE:
                self._head += self.cut.feed("[this picture is too large to show]\n")
            else:
                self.pictures = [*self.pictures, (kind, "".join(data[kind].split()))]
                del self.pictures[:-_MOST_PICTURES]


class Cells:
    def __init__(self, kernel: KernelHost, recorder: Recorder) -> None:
        self.kernel = kernel
        self.recorder = recorder

    async def run(self, code: str, timeout_s: float, limit: int) -> CellOutput:
        """Start the kernel if need be. A cell that takes too long is interrupted, then killed."""
        from jupyter_client.session import Session

        connection = await self.kernel.ensure()
        signer = Session(key=connection["key"].encode())
        cell = CellOutput(OutputCut(limit))
        code = code.encode(errors="replace").decode()  # JSON can spell half of a character.
        content = {"code": code, "silent": False, "allow_stdin": False, "stop_on_error": False}
        request = signer.msg("execute_request", content)
        self.recorder.listeners[request["msg_id"]] = cell.hear
        shell: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        try:
            shell.linger = 0
            shell.reconnect_ivl = 10
            shell.rcvhwm = 2
            shell.maxmsgsize = 16 * MB
            shell.connect(f"ipc://{connection['ip']}-{connection['shell_port']}")
            signer.send(shell, request)  # The reply says nothing that the recorder does not hear.
            await self._see_through(cell, timeout_s)
        finally:
            shell.close()
            del self.recorder.listeners[request["msg_id"]]
        return cell

    async def _see_through(self, cell: CellOutput, timeout_s: float) -> None:
        if not await self._ends(cell, timeout_s):
            cell.remark = f"[The cell was interrupted after {format_duration(timeout_s)}.]"
            await self.kernel.signal(signal.SIGINT)
            if not await self._ends(cell, _TIME_TO_OBEY_S):
                await self.kernel.signal(signal.SIGKILL)
                await self.kernel.settle()
        if not self.kernel.running:
            reason = (await self.kernel.wait()).reason
            cell.remark += f"[{reason} The next cell gets a new kernel. Files are kept.]"

    async def _ends(self, cell: CellOutput, within_s: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(first(cell.idle.wait(), self.kernel.wait()), within_s)
            return True
        return False
