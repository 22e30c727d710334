"""Cut a cell's output as it leaves the kernel, before any client has to hold it."""

import json
from dataclasses import dataclass
from typing import Any

from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session, extract_header, json_packer

from envkernel.host.output import MAX_MESSAGE, MAX_RICH, RICH_CUT, OutputCut
from judge.text import shorten

_RICH = ("display_data", "execute_result")
_MAY_BE_HUGE = ("comm_open", "comm_msg", "update_display_data")
_CELLS_REMEMBERED = 64


@dataclass
class _Allowance:
    text: OutputCut
    iopub: Any
    stream_name: str = "stdout"
    rich: int = 0


def _pack(value: Any) -> bytes:
    """Output may hold half of a character, which jupyter_client cannot send."""
    try:
        return json_packer(value)
    except UnicodeEncodeError:
        return json.dumps(value, default=json_default, ensure_ascii=False).encode(errors="replace")


class CuttingSession(Session):
    def __init__(self, limit: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pack = _pack
        self._limit = limit
        self._cells: dict[str | None, _Allowance] = {}

    def send(
        self,
        stream: Any,
        msg_or_type: dict[str, Any] | str,
        content: Any = None,
        parent: Any = None,
        ident: Any = None,
        buffers: Any = None,
        track: bool = False,
        header: Any = None,
        metadata: Any = None,
    ) -> dict[str, Any] | None:
        message = msg_or_type
        if isinstance(message, str):
            message = self.msg(message, content, parent, header, metadata)
        if self._admit(stream, message, buffers or []):
            return super().send(stream, message, ident=ident, buffers=buffers, track=track)
        return None

    def _admit(self, stream: Any, message: dict[str, Any], buffers: list[Any]) -> bool:
        """Whether to send the message, which may have been shortened."""
        kind = message["header"]["msg_type"]
        content = message["content"]
        parent = extract_header(message["parent_header"])
        if kind == "stream":
            cell = self._allowance(stream, parent)
            cell.stream_name = content["name"]
            content["text"] = cell.text.feed(content["text"])
            return bool(content["text"])
        if kind in _RICH:
            return self._admit_rich(self._allowance(stream, parent), content, parent)
        if kind in _MAY_BE_HUGE:
            sizes = [len(self.pack(content)), *(memoryview(buffer).nbytes for buffer in buffers)]
            if max(sizes) > MAX_MESSAGE:
                self._say(stream, "stderr", f"\n[output cut: a {kind} was too large]\n", parent)
                return False
        elif kind == "clear_output":  # Clients forget the output, so the cell starts afresh.
            self._cells.pop(parent.get("msg_id"), None)
        elif kind in ("error", "execute_reply"):
            if ending := self._cells.get(parent.get("msg_id")):
                self._say(ending.iopub, ending.stream_name, ending.text.finish(), parent)
            if "traceback" in content:
                content["evalue"] = shorten(content["evalue"], self._limit)
                content["traceback"] = [shorten(part, self._limit) for part in content["traceback"]]
        return True

    def _admit_rich(self, cell: _Allowance, content: dict[str, Any], parent: object) -> bool:
        data = content["data"]
        if isinstance(data.get("text/plain"), str):
            data["text/plain"] = shorten(data["text/plain"], self._limit)
        if cell.rich > MAX_RICH:
            return False
        cell.rich += max(len(self.pack(content)), 4096)
        if cell.rich > MAX_RICH:
            self._say(cell.iopub, "stderr", RICH_CUT, parent)
        return cell.rich <= MAX_RICH

    def _allowance(self, iopub: Any, parent: dict[str, Any]) -> _Allowance:
        key = parent.get("msg_id")
        if (cell := self._cells.get(key)) is None:
            cell = self._cells[key] = _Allowance(OutputCut(self._limit), iopub)
            for old in list(self._cells)[:-_CELLS_REMEMBERED]:
                self._cells.pop(old, None)
        return cell

    def _say(self, iopub: Any, name: str, text: str, parent: Any) -> None:
        if text:
            super().send(iopub, "stream", {"name": name, "text": text}, parent, ident=b"stream")
