"""The one server of the control socket and of sessions' channels."""

import asyncio
import json

import pytest

from envkernel.host import rpc

pytestmark = pytest.mark.anyio
LARGE = "x" * 600_000


async def ask(operation, tmp_path, pause_s):
    """Every reply to one request, for a caller that reads none until `pause_s` have passed."""
    async with rpc.Server({"go": operation}).listening(tmp_path / "s"):
        reader, writer = await asyncio.open_unix_connection(tmp_path / "s")
        writer.transport.pause_reading()
        writer.write(b'{"op": "go"}\n')
        await asyncio.sleep(pause_s)
        writer.transport.resume_reading()
        lines = (await reader.read()).splitlines()
        writer.close()
    return list(map(json.loads, lines))


async def test_a_slow_reader_gets_the_end_of_a_stream(tmp_path, monkeypatch):
    async def talk(stream):
        stream.send(LARGE)
        return "done"

    monkeypatch.setattr(rpc, "_PATIENCE_S", 0.1)
    assert await ask(rpc.Streaming(talk), tmp_path, 0.3) == [{"part": LARGE}, {"ok": "done"}]


async def test_a_large_answer_leaves_no_traceback_in_the_log(tmp_path, caplog):
    async def answer():
        return LARGE

    assert await ask(answer, tmp_path, 0.05) == [{"ok": LARGE}]
    assert caplog.text == ""
