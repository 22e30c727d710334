"""Pin a release: in tests/, run `python -m released.write released/COMMIT` with its own Python.

It writes the public surface, and a lab with runs of every protocol and the rows of their tables.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import psutil

import envkernel
import judge
import scripted
from envkernel.cli import build
from jlab_ext.server.lab import Lab
from judge.ledger.home import Home
from released.lab import CURRICULUM, CURRICULUM_COMMAND, FILES, planned_run_ids, rows_of
from released.surface import surface

DERIVED = ("*.html", "*.ipynb", "*.duckdb", "*.log", "history.git", "lock", ".*", "__pycache__")
MACHINE = {"versions": {}, "environments": {}, "host": "host", "pid": 1, "control": "/tmp/ctl"}


def stop_when_paused(name, sessions, task="nearest", **options):
    run = envkernel.start(task, **{"agent": "cmd:bash agent.sh"} | options)
    while len(list(run.path.glob("sessions/*/workspace/paused"))) < sessions:
        assert run.status == "running", run.summary()["reason"]
    keep_as(name, run.stop())


def keep_as(name, run):
    run.path.rename(run.path.with_name(name))


def write_runs(model):
    policy = {"max_submissions": 9, "feedback": "score", "snapshot_every": "10m"}
    network = {"allow_host": ["example.org"], "install": False}
    stop_when_paused("solo", 1, seed=3, params={"depth": 2}, **policy, **network)
    stop_when_paused("rounds", 1, rounds=2, approaches=1, implement_time="5m")
    stop_when_paused("practice", 1, practice=2, trials=True)
    stop_when_paused("roles", 2, "tug", episodes=1, physics="rope=3")
    model.replies = [scripted.guess(40), scripted.Reply(shell="ls; touch paused; sleep 600")]
    probe = {"inject": "file", "nudge": "reflect", "effort": "low", "temperature": 0.5}
    asked = {"agent": "builtin", "model": "openai/m", "price": "1,1", "cost": 1, "patience": "5m"}
    stop_when_paused("probe", 1, params={"keep_going": False}, **asked, **probe)
    person = Lab(Home.find(), Path.cwd()).start("nearest", "human")
    keep_as("person", envkernel.open_run(person["id"]).stop())
    envkernel.study("study.toml")
    envkernel.curriculum("family", **CURRICULUM)
    build()(CURRICULUM_COMMAND, standalone_mode=False)


def without_this_machine(ledger, lab):
    lines = []
    for line in ledger.read_text().splitlines():
        event = json.loads(re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:1", line.replace(lab, "/lab")))
        lines.append(json.dumps(event | MACHINE if "control" in event else event))
    ledger.write_text("\n".join(lines) + "\n")


def main(out):
    for name in list(os.environ):
        if re.match("ANTHROPIC_|OPENAI_|CLAUDE|ENVLAB_", name):
            del os.environ[name]
    model = scripted.Endpoint()
    os.environ.update(OPENAI_BASE_URL=f"{model.url}/v1", OPENAI_API_KEY=scripted.KEY)
    with tempfile.TemporaryDirectory() as lab:
        os.chdir(lab)
        shutil.copytree(FILES, lab, dirs_exist_ok=True)
        write_runs(model)
        pinned = {"surface": surface(), "run_ids": planned_run_ids()}
        psutil.wait_procs(psutil.Process().children())
        shutil.copytree("runs", out / "runs", ignore=shutil.ignore_patterns(*DERIVED))
        for ledger in out.glob("runs/*/events.jsonl"):
            without_this_machine(ledger, lab)
    with judge.connect(out / "runs") as db:
        pinned["rows"] = rows_of(db)
    for name, value in pinned.items():
        (out / f"{name}.json").write_text(one_entry_a_line(value) + "\n")


def one_entry_a_line(value, depth=2):
    if not depth or not value or not isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, list):
        return "[\n" + ",\n".join(one_entry_a_line(each, 0) for each in value) + "\n]"
    lines = (f"{json.dumps(k)}: {one_entry_a_line(v, depth - 1)}" for k, v in value.items())
    return "{\n" + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
