"""Kill a part of a run at a random moment, resume it, and do so again. `make soak` does more."""

import fcntl
import itertools
import json
import os
import random
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import envkernel
from scripted import Reply
from support import (
    BIN,
    command_of,
    descendants,
    envlab_json,
    events,
    make_notebook,
    make_task,
    query,
    until,
    write,
)

RUNS, KILLS = (8, 25) if os.environ.get("SOAK") else (1, 6)
SETUPS = list(itertools.product(["bwrap", "docker"], ["notebook", "claude-code"]))
EACH_REQUEST_USD = 0.11
FIRST_BUILD_S = 300

# Holds a GPU, leaves a daemon running, and writes down each verdict as soon as it hears it.
BUSY = """
    import json, os, subprocess, lab
    subprocess.Popen(["lab", "gpu", "--", "sleep", "600"], start_new_session=True,
                     stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for _ in range(int(os.environ.get("TIMES", 100_000))):
        answer = int.from_bytes(os.urandom(3), "big")
        open("answer.json", "w").write(str(answer + 42))
        verdict = lab.submit()
        with open("heard", "a") as heard:
            print(json.dumps([verdict.number, answer, verdict.score]), file=heard)
"""

# What is in each victim's command line. A notebook's agent is its papermill.
VICTIMS = {
    "supervisor": ["envkernel.supervisor"],
    "launcher": ["bin/envlab"],
    "kernel": ["envkernel.kernel", "envkernel.protocols"],
    "judge": ["judge.harness"],
    "agent": ["envkernel.host.papermill_main", "/claude"],
}


def family(run):
    """Containers' processes are the engine's children, so they are found by what they mount."""
    mark = str(run.path.parent.parent), os.environ["TMPDIR"]
    found = descendants()
    for process in psutil.process_iter() if os.environ["ENVLAB_SANDBOX"] == "docker" else ():
        with suppress(OSError):
            mounts = Path(f"/proc/{process.pid}/mountinfo").read_text()
            found += [process] * ("/opt/envlab" in mounts and any(m in mounts for m in mark))
    return found


def kill_one(run, victim, chance):
    lines = {process: " ".join(command_of(process)) for process in family(run)}
    named = [p for p, line in lines.items() if any(word in line for word in VICTIMS[victim])]
    with suppress(psutil.NoSuchProcess, IndexError):
        chance.choice([p for p in named if not lines[p].split()[0].endswith("bwrap")]).kill()
        return True


def heard(run):
    file = run.path / "sessions/main/workspace/heard"
    return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("seed", range(RUNS))
def test_kills_and_resumes_lose_nothing_and_leave_nothing(
    seed, request, tmp_path, home, model, devices, scratch, monkeypatch
):
    sandbox, agent = SETUPS[seed % len(SETUPS)]
    if sandbox == "docker":
        request.getfixturevalue("docker")
    monkeypatch.setenv("ENVLAB_SANDBOX", sandbox)
    task = make_task(tmp_path / "task", toml="[environment]\ngpus = 1")
    if agent == "notebook":
        options = ["--agent", make_notebook(tmp_path / "a.ipynb", BUSY)]
    else:
        request.getfixturevalue("own_clis")
        write(task / "public/busy.py", BUSY)
        model.otherwise = Reply(shell="TIMES=3 python busy.py")
        options = ["--agent", agent, "--model", "anthropic/m", "--price", "1000,1000"]

    chance, command = random.Random(seed), ["run", task, "--time", "1h", *options]
    for kills, victim in zip(range(KILLS), itertools.cycle(VICTIMS)):
        holder = subprocess.Popen([BIN / "envlab", *command], stdout=subprocess.DEVNULL)
        run = envkernel.Run(until(lambda: list(home.glob("[0-9]*")), seconds=FIRST_BUILD_S)[0])
        until(lambda: len(events(run.path, "run_resumed")) == kills)  # noqa: B023
        if chance.random() < 0.7:  # Otherwise the kill falls while things are starting.
            before = len(heard(run))
            until(lambda: len(heard(run)) > before)  # noqa: B023
        time.sleep(chance.uniform(0, 0.7))
        until(lambda: kill_one(run, victim, chance))  # noqa: B023
        with suppress(subprocess.TimeoutExpired):
            holder.wait(chance.uniform(0.2, 1))
        run.stop()  # It outlives the death of a judge, or of a model agent.
        holder.wait()

        until(lambda: not family(run), seconds=20)  # noqa: B023
        assert len(list(scratch.glob("envlab-*"))) <= 1  # A killed one's goes at the next start.
        with devices[0].open() as lease:
            fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
        command = ["resume", run.id]

    envlab_json(*command, "--detach")
    run.stop()
    until(lambda: not family(run))
    assert not list(scratch.glob("envlab-*"))
    require_whole(run, len(model.requests))


def require_whole(run, requests):
    ledger = events(run.path)
    assert [event["seq"] for event in ledger] == list(range(1, len(ledger) + 1))
    assert sum(event["type"] == "run_resumed" for event in ledger) == KILLS
    assert all(a["elapsed_s"] <= b["elapsed_s"] for a, b in itertools.pairwise(ledger))
    assert query("SELECT time_limit_s, damaged_lines FROM runs") == [(3600, 0)]
    answered = len(events(run.path, "model_answered"))
    assert answered >= requests
    if whole := [e for e in events(run.path, "model_answered") if e["status"] == "ok"]:
        assert run.summary()["cost_usd"] >= EACH_REQUEST_USD * len(whole) - 1e-9

    sent = [event["seq"] for event in events(run.path, "submitted")]
    assert sorted(event["submission"] for event in events(run.path, "graded")) == sent
    rows = query("SELECT number, score, status FROM submissions WHERE number > 0 ORDER BY seq")
    assert [number for number, _, _ in rows] == list(range(1, len(rows) + 1))
    assert heard(run)
    for number, answer, score in heard(run):  # Only a killed judge gives no score.
        assert rows[number - 1] == (number, score, "error" if score is None else "valid")
        assert score in (answer, None)


@pytest.fixture
def scratch(monkeypatch):
    """Where the run's sockets go. Its path must be short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        monkeypatch.setenv("TMPDIR", name)
        yield Path(name)
