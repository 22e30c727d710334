"""`make bench`: what the gateway adds to a request, and what a long record adds to an action."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

import envkernel
import scripted
import support
from envkernel.recording.transcript import Transcript
from envkernel.recording.writer import LedgerWriter
from judge.ledger.home import Home
from judge.ledger.reader import LedgerReader

# Prints the seconds from sending a request to the first byte of its stream's body.
CLIENT = """
import http.client, json, os, time, urllib.parse

address = urllib.parse.urlsplit(os.environ["ANTHROPIC_BASE_URL"]).netloc
connection = http.client.HTTPConnection(address)
messages = [{"role": "user", "content": [{"type": "text", "text": "word " * 200}]}] * KILOBYTES
body = json.dumps({"model": "claude-sonnet-4-5", "stream": True, "messages": messages}).encode()
times = []
for _ in range(100):
    time.sleep(0.02)
    began = time.perf_counter()
    connection.request("POST", "/v1/messages", body, {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
    answer = connection.getresponse()
    assert answer.read(1) == b"e"
    times.append(time.perf_counter() - began)
    answer.read()
print(times)
"""


def first_byte(folder, kilobytes=100):
    """The same client, in turns: straight to the endpoint, and from a session."""
    task = support.make_task(folder / "task")
    client = support.write(folder / "files/client.py", f"KILOBYTES = {kilobytes}\n{CLIENT}")
    direct, through = [], []
    for _ in range(3):
        direct += json.loads(subprocess.check_output([sys.executable, client]))
        model = "anthropic/claude-sonnet-4-5"
        run = envkernel.run(
            task, agent="cmd:python client.py", model=model, workspace=client.parent
        )
        through += json.loads(support.printed(run.path))
    return median(through), median(direct)


async def recording(folder):
    """Two records, 100 and 10,000 actions long, each extended in turns by 100 more."""

    def transcript(name):
        with support.recorded_run(Home(folder), name=name, end=None) as run:
            pass
        ledger = LedgerWriter.create(Home(folder).new_run(), LedgerReader(run.folder).state.started)
        return Transcript(ledger, "main", 1 << 20)

    def act(transcript):
        began = time.perf_counter()
        action = transcript.begin("cell", "print('x' * 500)")
        action.write("stdout", "x" * 500)
        action.end("ok")
        action.shown("x" * 500)
        return time.perf_counter() - began

    long, short = transcript("long"), transcript("short")
    for record, count in (long, 9950), (short, 50):
        for _ in range(count):
            act(record)
    return map(median, zip(*((act(long), act(short)) for _ in range(100)), strict=True))


def use_scripted_model():
    for name in [name for name in os.environ if re.match("ANTHROPIC_|OPENAI_|CLAUDE", name)]:
        del os.environ[name]
    endpoint = scripted.Endpoint()
    endpoint.is_strict = False  # Its checks would take longer than the gateway does.
    os.environ.update(ANTHROPIC_BASE_URL=endpoint.url, ANTHROPIC_API_KEY=scripted.KEY)


def main():
    use_scripted_model()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ENVLAB_HOME"] = f"{folder}/runs"
        through, direct = first_byte(Path(folder))
        late, early = asyncio.run(recording(Path(folder, "records")))
    added = (through - direct) * 1000
    print(
        f"first byte, through the gateway and direct: {through * 1000:.2f} ms"
        f" - {direct * 1000:.2f} ms = {added:.2f} ms (target: under 5 ms)"
    )
    print(
        f"recording the 10,000th action, against the 100th: {late * 1000:.3f} ms"
        f" / {early * 1000:.3f} ms = {late / early:.2f} (target: at most 1.5)"
    )
    return int(added >= 5 or late / early > 1.5)


if __name__ == "__main__":
    sys.exit(main())
