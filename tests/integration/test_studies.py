"""Studies, on this machine and on a real Dask cluster on loopback."""

import json
import os
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import nbformat
import psutil
import pytest

import envkernel
import scripted
from envkernel.host.options import RunOptions
from envkernel.host.request import Request
from envkernel.studies.cell import GridCell, Standing
from envkernel.studies.cost_cap import CostCap
from scripted import Reply
from support import (
    BIN,
    ROOT,
    WAIT_FOR,
    envlab_json,
    events,
    make_task,
    query,
    refusal,
    until,
    write,
)

ANCHORS = "[score]\nbaseline = 42.0\nbest_known = 0.0"


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "task", toml=ANCHORS)


def study(text):
    return write(Path("s.toml"), 'tasks = ["task"]\n' + text)


def live(home):
    """The runs whose agents are at work."""
    return [path.parent for path in home.glob("s-*/events.jsonl") if events(path.parent, "output")]


@pytest.mark.usefixtures("task")
def test_a_study_crosses_its_grids_and_then_does_only_what_is_missing(home, tmp_path):
    text = """
        seeds = [%s]
        [[arms]]
        label = "<b>guess"
        agent = "cmd:echo $ENVLAB_PARAMS | tr -dc 0-9 > answer.json"
        [grid]
        feedback = ["none"]
        [params]
        n = [0, 21]
    """
    plan = envlab_json("study", study(text % "0"), "--dry-run")
    assert (plan["to_do"], plan["worst_case_cost_usd"], home.exists()) == (2, 0, False)

    assert envkernel.study("s.toml", jobs=2)["status"] == "finished"
    before = {path: path.read_bytes() for path in home.glob("*/events.jsonl")}
    result = envlab_json("study", study(text % "0, 1"), "--jobs", 2)
    assert (result["status"], len(envkernel.runs())) == ("finished", 4)
    assert all(path.read_bytes() == ledger for path, ledger in before.items())
    assert query("SELECT condition, score, valid FROM arm_scores") == [
        ("<b>guess, feedback=none, n=0", 0, 2),
        ("<b>guess, feedback=none, n=21", 50, 2),
    ]
    assert query("SELECT DISTINCT study, params->>'feedback' FROM runs") == [("s", "none")]
    assert "<b>guess" not in Path(result["report"]).read_text()
    assert len(nbformat.read(home / "studies/s/report.ipynb", 4).cells[4].outputs) >= 2
    assert envlab_json("show", "s")["statuses"] == {"finished": 4}


@pytest.mark.usefixtures("task")
def test_every_mistake_is_reported_before_any_run(home, tmp_path):
    make_task(tmp_path / "bare")
    text = """
        tasks = ["task", "bare", "circle-paking"]
        seeds = [1, 1]
        max_cost = "lots"
        [[arms]]
        label = "a"
        agnet = "cmd:true"
        key_variable = "sk-secret"
        [[arms]]
        label = "b"
        agent = "cmd:true"
        time = "soon"
        [[arms]]
        agent = "cmd:true"
        [grid]
        feedback = ["none", "some"]
        rounds = ["two"]
    """
    said = refusal("study", write(tmp_path / "s.toml", text))
    for words in (
        *("'bare' has no score anchors", "Did you mean 'circle-packing'", "seed 1 is given twice"),
        *("max_cost must be", "arm 'a': unknown key 'agnet'. Did you mean 'agent'?", "arm 3 needs"),
        *("arm 'b': The time limit: 'soon'", "feedback: it must be", "rounds cannot be 'two'"),
    ):
        assert words in said
    assert ("sk-secret" in said, home.exists()) == (False, False)


@pytest.mark.usefixtures("task")
def test_each_arm_has_its_own_key_and_the_cap_holds_for_the_whole(model, monkeypatch):
    model.otherwise = lambda _: Reply(shell="echo 21 > answer.json", tokens=(0, 1000, 0, 0))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-for-this-arm")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    arm = f'label = "m"\nmodel = "anthropic/m"\nendpoint = "{model.url}"\nkey_variable = "MINE"'
    study(f"seeds = 2\ncost = 1\nprice = [0, 250]\n[[arms]]\n{arm}")
    assert envkernel.study("s.toml", dry_run=True)["worst_case_cost_usd"] == 2
    with pytest.raises(envkernel.BadInput, match="needs a key: set MINE"):
        envkernel.study("s.toml")
    monkeypatch.setenv("MINE", scripted.KEY)

    result = envkernel.study("s.toml", jobs=2, max_cost=1.5)
    assert (result["status"], result["to_do"]) == ("out_of_money", 1)
    assert [run["spent_usd"] for run in result["runs"]] == [1, 0.5]
    result = envkernel.study("s.toml", max_cost=9)
    assert (result["status"], result["spent_usd"], len(model.requests)) == ("finished", 2, 8)
    assert query("SELECT max(cost_usd) FROM learning") == [(1,)]


def test_cells_without_a_limit_share_what_is_left_of_the_cap():
    request = Request("task", RunOptions.of({"model": "m"}))
    cells = [GridCell(name, request, "", "") for name in "abc"]
    purse = CostCap(10, {"a": Standing("stopped", 2), "b": Standing(), "c": Standing()})
    grants = [purse.grant(cell, free) for cell, free in zip(cells, (2, 1, 1), strict=True)]
    assert grants == [(True, 6), (True, 4), (False, None)]
    purse = CostCap(10, {"a": Standing("running", 2, "", 10), "b": Standing()})
    assert [purse.grant(cell, 4) for cell in cells[:2]] == [(True, 10), (False, None)]


@pytest.mark.usefixtures("task")
def test_a_study_is_seen_and_stopped_from_a_host_that_cannot_reach_its_sockets(home):
    study('seeds = 3\n[[arms]]\nlabel = "a"\nagent = "cmd:echo 21 | tee answer.json; sleep 600"')
    with subprocess.Popen([BIN / "envlab", "study", "s.toml", "--json"], stdout=-1) as driver:
        (run,) = until(lambda: live(home))
        os.unlink(events(run)[0]["control"])
        assert "under way already" in refusal("study", "s.toml")
        assert envlab_json("show", "s.toml")["statuses"] == {"running": 1, "missing": 2}
        assert envlab_json("stop", run.name)["final_score"] == 21
        until(lambda: len(live(home)) == 2)
        assert envlab_json("stop", "s")["statuses"] == {"stopped": 2, "missing": 1}
        assert json.load(driver.stdout)["status"] == "stopped"
    assert "Cells that have not been run: 1 of 3." in (home / "studies/s/report.html").read_text()


@pytest.fixture
def cluster(tmp_path, model):
    """A scheduler and two workers. Only the workers have the key."""

    def start(*args, **env):
        local = ["--host", "127.0.0.1", "--protocol", "tcp", "--no-dashboard"]
        local += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "dask.json"]
        with open(tmp_path / "dask.log", "a") as log:
            argv = [BIN / "dask", *args, *local]
            process = subprocess.Popen(argv, env=os.environ | env, stderr=log)
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        start("scheduler", "--port", port)
        one_cpu = ["--no-nanny", "--nthreads", "4", "--resources", "CPU=1"]
        workers = [start("worker", *one_cpu, WORKERS_KEY=scripted.KEY) for _ in "12"]
        until(lambda: (tmp_path / "dask.log").read_text().count("Register worker") == 2)
        yield f"tcp://127.0.0.1:{port}", workers, lambda: start("worker", *one_cpu)


@pytest.mark.usefixtures("task")
def test_a_lost_workers_run_resumes_on_another_and_every_cell_ends_once(cluster, home):
    address, workers, add_one_without_a_key = cluster
    arm = '[[arms]]\nlabel = "a"\nmodel = "anthropic/claude-sonnet-4-5"\nkey_variable = "%s"\n'
    arm += f'agent = "cmd:echo 21 | tee answer.json; lab submit; {WAIT_FOR.format("go")}"'
    assert "set ABSENT" in refusal("study", study(arm % "ABSENT"), "--scheduler", address)

    argv = [BIN / "envlab", "study", study("seeds = 3\n" + arm % "WORKERS_KEY"), "--json"]
    with subprocess.Popen([*argv, "--scheduler", address], stdout=-1, stderr=-1) as driver:
        until(lambda: len(live(home)) == 2)
        supervisors = {psutil.Process(events(run)[0]["pid"]).ppid(): run for run in live(home)}
        assert set(supervisors) == {worker.pid for worker in workers}
        add_one_without_a_key()
        assert any(b"new worker is left out" in line for line in driver.stderr)
        workers[0].send_signal(signal.SIGKILL)

        def is_over():
            for run in live(home):
                if run != supervisors[workers[0].pid] or events(run, "run_resumed"):
                    (run / "sessions/main/workspace/go").touch()
            return driver.poll() is not None

        until(is_over, seconds=120)
        assert json.load(driver.stdout)["status"] == "finished"
    assert query("SELECT seed, status FROM runs ORDER BY seed") == [
        (n, "finished") for n in range(3)
    ]
    resumed = {run: len(events(run, "run_resumed")) for run in live(home)}
    assert (resumed[supervisors[workers[0].pid]], sum(resumed.values())) == (1, 1)
    assert [len(events(run, "run_ended")) for run in live(home)] == [1, 1, 1]


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/studies/*.toml")), ids=lambda p: p.stem)
def test_an_example_is_sound_and_needs_no_key(path):
    plan = envkernel.study(path, dry_run=True)
    assert (plan["cells"] > 1, plan["worst_case_cost_usd"]) == (True, 0)


def test_a_suite_runs_on_a_cluster_less_the_task_that_no_worker_can_run(cluster):
    for name, more in ("a", ""), ("b", "[environment]\nneeds = ['absent']"):
        task = make_task(Path("suite", name), toml=more)
        write(task / "envlab.toml", (task / "envlab.toml").read_text().replace("nearest", name))
    result = envkernel.bench("suite", agent="cmd:echo 40 > answer.json", scheduler=cluster[0])
    assert [(each["task"], each["score"]) for each in result["tasks"]] == [("a", 2)]
    (skipped,) = result["skipped"]
    assert (skipped["task"], "absent" in skipped["reason"]) == ("b", True)
