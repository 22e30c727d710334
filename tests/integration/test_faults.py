"""Kills, signals and held files, against the real command."""

import os
import random
import shutil
import signal
import subprocess
import time

import duckdb
import psutil
import pytest

import envkernel
import judge
from support import (
    BIN,
    command_of,
    descendants,
    envlab,
    envlab_json,
    events,
    make_notebook,
    query,
    until,
    working_on,
)

# Writes down each verdict as soon as it hears it, and leaves a daemon running.
BUSY = """
    import subprocess
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    for n in range(100_000):
        open("answer.json", "w").write(str(n))
        verdict = lab.submit()
        with open("heard", "a") as heard:
            print(verdict.number, verdict.score, file=heard)
"""


def launch(task, tmp_path):
    command = [BIN / "envlab", "run", task, "--agent", make_notebook(tmp_path / "a.ipynb", BUSY)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, "--json"], start_new_session=True, **pipes)


def the_run(home):
    return envkernel.Run(until(lambda: list(home.glob("[0-9]*")))[0])


def heard(run):
    file = run.path / "sessions/main/workspace/heard"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return {(int(number), float(score)) for number, score in map(str.split, lines)}


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", 6))))
def test_a_kill_at_any_moment_loses_no_verdict_and_leaves_no_process(task, tmp_path, home, seed):
    holder = launch(task, tmp_path)
    run = the_run(home)
    if seed % 4 >= 2:  # Otherwise the kill falls while things are starting.
        until(lambda: heard(run))
    time.sleep(random.Random(seed).uniform(0, 1.5))
    os.kill(holder.pid if seed % 2 else events(run.path)[0]["pid"], signal.SIGKILL)

    holder.communicate()
    until(lambda: not descendants(), seconds=20)
    assert holder.returncode == (-9 if seed % 2 else 1)
    assert run.status == "interrupted"
    with judge.connect() as db:
        assert db.execute("SELECT status FROM runs").fetchall() == [("interrupted",)]
        assert heard(run) <= set(db.execute("SELECT number, score FROM submissions").fetchall())


def test_an_interrupted_run_still_gives_its_report_notebook_and_best(task, tmp_path, home):
    holder = launch(task, tmp_path)
    run = the_run(home)
    until(lambda: heard(run))
    holder.kill()
    holder.communicate()
    run.wait()
    assert "interrupted" in run.report().read_text()
    assert "lab.submit()" in (run.path / "sessions/main/notebook.ipynb").read_text()
    assert envkernel.best(run.id, tmp_path / "out")["score"] == run.best_score


@pytest.mark.parametrize("how", ["Ctrl-C", "envlab stop"])
def test_a_run_ends_cleanly_on_request(task, tmp_path, home, how):
    holder = launch(task, tmp_path)
    run = the_run(home)
    until(lambda: heard(run))
    assert envlab_json("runs")[0]["status"] == "running"
    if how == "Ctrl-C":
        os.killpg(holder.pid, signal.SIGINT)
    else:
        assert envlab_json("stop", "last")["status"] == "stopped"
    stdout, stderr = holder.communicate()
    assert holder.returncode == 0
    assert '"status": "stopped"' in stdout
    assert "Traceback" not in stderr
    assert run.submissions[-1]["source"] == "final"


def test_a_dead_protocol_kernel_fails_the_run_after_grading(task, tmp_path, home):
    holder = launch(task, tmp_path)
    run = the_run(home)
    until(lambda: heard(run))
    helpers = psutil.Process(events(run.path)[0]["pid"]).children()
    (kernel,) = [p for p in helpers if "envkernel.protocols" in command_of(p)]
    kernel.kill()
    assert "The protocol's kernel died" in holder.communicate()[1]
    assert (holder.returncode, run.status) == (1, "failed")
    assert run.submissions[-1]["source"] == "final"


def test_a_detached_run_outlives_its_command(task):
    started = envlab_json("run", task, "--agent", "cmd:sleep 1; echo 40 > answer.json", "--detach")
    assert started["status"] == "running"
    assert envkernel.open_run(started["run_id"]).wait().final_score == 2


@pytest.mark.parametrize("read_only", [True, False])
def test_a_person_holding_the_database_blocks_nothing(task, home, read_only):
    def run(answer):
        envlab("run", task, "--agent", f"cmd:echo {answer} > answer.json")

    query = "SELECT final_score FROM runs ORDER BY 1"
    run(41)
    with duckdb.connect(home / "scores.duckdb", read_only=read_only) as held:
        run(40)
        assert envlab_json("sql", query) == [{"final_score": 1}, {"final_score": 2}]
        assert held.execute(query).fetchall() == [(1,)]
    run(39)
    with duckdb.connect(home / "scores.duckdb") as db:
        assert db.execute(query).fetchall() == [(1,), (2,), (3,)]


def test_deleting_a_live_run_ends_it_and_nothing_brings_it_back(task, home):
    run = envkernel.start(task, agent="cmd:sleep 600", detach=True)
    working_on(run, "sleep")
    shutil.rmtree(run.path)
    until(lambda: not descendants())
    assert not run.path.exists()
    assert query("SELECT * FROM runs") == []
