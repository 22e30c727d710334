"""A fault that is not the agent's is waited out or stops the run, and costs the agent nothing."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import envkernel
from judge.analysis import Analysis
from proposals import idea, propose
from scripted import Reply, guess, shell
from support import (
    WAIT_FOR,
    envlab,
    envlab_json,
    events,
    fill,
    lacking,
    make_task,
    query,
    refusal,
    release,
    until,
    write,
)

SPEND_LIMIT = Reply("You have reached your specified API usage limits.", status=400)
ONCE = {"model": "openai/m", "params": {"keep_going": False}}


def researcher(request):
    """Does any stage in one step."""
    if request.body["messages"][-1]["role"] == "tool":
        return Reply("Done.")
    return shell(f"echo 41 | tee summary.md answer.json; {propose(idea('a'), idea('b'))}")


@pytest.mark.parametrize(
    "failure",
    [SPEND_LIMIT, Reply("Words that nobody has seen yet", status=400)],
    ids=["known", "new"],
)
def test_a_lasting_failure_uses_up_no_stage(model, task, failure):
    model.replies = [researcher] * 8  # Prepare, and the first round.
    model.otherwise = failure
    options = ["--model", "openai/m", "-p", "keep_going", "false", "--rounds", 3, "--approaches", 2]
    done = envlab("run", task, *options, status=1)
    assert failure.text in done.stderr
    assert "envlab resume" in done.stdout
    assert query("SELECT status, fault FROM runs") == [("stopped", "provider")]
    assert query("SELECT session FROM sessions WHERE cut_short") == [("r2-propose",)]

    model.otherwise = researcher
    row = envlab_json("resume", "last")
    assert (row["status"], row["fault"]) == ("finished", None)
    assert query("SELECT status, count(*) FROM sessions GROUP BY status") == [("finished", 10)]


@pytest.mark.parametrize(
    "failure",
    [
        Reply("Forbidden", status=403),
        Reply("The model `m` does not exist", status=404),
        Reply(raw=b"<html>Back soon</html>", headers={"content-type": "text/html"}),
        Reply(silence="closed"),
        Reply(silence="nothing"),
    ],
    ids=["403", "404", "page", "closed", "silent"],
)
def test_a_passing_failure_costs_neither_time_nor_money(model, task, failure):
    model.replies = [shell("true"), failure, failure, failure, guess(42)]
    run = envkernel.run(task, price="1000,1000", stall="1s", **ONCE)
    row = run.summary()
    assert (row["status"], row["best_score"], row["cost_usd"]) == ("finished", 0, 0.33)
    assert row["waited_s"] > 3.5
    first, *_, last = events(run.path, "waited")
    assert last["elapsed_s"] - first["elapsed_s"] < 1.5


def test_a_server_that_counts_no_tokens_does_not_escape_the_cost_limit(model, task):
    model.otherwise = Reply("x" * 30_000, shell="true", tokens=(0, 0, 0, 0))
    run = envkernel.run(task, model="openai/m", price="1,1", cost=0.05)
    assert run.status == "out_of_money"
    assert "reports no tokens" in events(run.path, "notice")[0]["text"]


def test_a_scaffold_that_dies_of_a_broken_stream_is_not_to_blame(model, task):
    client = """
        import openai
        said = [{"role": "user", "content": "Hi"}]
        list(openai.OpenAI().chat.completions.create(model="m", messages=said, stream=True))
    """
    write(task / "public/client.py", client)
    model.replies = [Reply("Hello", break_off=True)]
    run = envkernel.run(task, agent="cmd:python client.py; exit 1", model="openai/m")
    assert (run.status, run.summary()["fault"]) == ("stopped", "provider")
    assert (run.resume().wait().status, run.summary()["fault"]) == ("failed", None)


def test_a_study_leaves_faults_out_counts_them_and_tries_them_again(model, tmp_path):
    make_task(tmp_path / "task", toml="[score]\nbaseline = 42\nbest_known = 0")
    arm = '[[arms]]\nlabel = "m"\nmodel = "openai/m"\nparams = { keep_going = false }'
    write(tmp_path / "s.toml", f'tasks = ["task"]\nseeds = 2\n{arm}')
    model.replies = [guess(42), Reply("Done."), SPEND_LIMIT]
    result = envkernel.study("s.toml")
    assert (result["status"], result["to_do"]) == ("failed", 1)
    assert [run["fault"] for run in result["runs"]] == [None, "provider"]
    assert query("SELECT score, valid, errored, left_out FROM arm_scores") == [(100, 1, 1, 1)]
    analysis = Analysis.of_study("s")
    assert analysis.summary()[["score", "errored", "left_out"]].to_numpy().tolist() == [[100, 1, 1]]
    assert "Left out of the means" in analysis.notes[0]

    model.replies = [guess(21)]
    assert envkernel.study("s.toml")["status"] == "finished"
    assert query("SELECT score, valid, errored, left_out FROM arm_scores") == [(75, 2, 0, 0)]


@pytest.fixture
def small_tmp(monkeypatch):
    """Its path must be short, for sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "small", folder]).returncode:
            lacking("this needs root, to mount a small disk")
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_verdicts_come_while_the_temporary_folder_is_full(task, small_tmp):
    submit = "for n in 1 2 3 4; do echo $n > answer.json; lab submit; done"
    run = envkernel.start(task, agent=f"cmd:{submit}; {WAIT_FOR.format('go')}; {submit}")
    until(lambda: len(run.submissions) == 4)
    fill(small_tmp)
    release(run, "go")
    assert run.wait().status == "finished"
    assert [each["status"] for each in run.submissions] == ["valid"] * 9
    assert [each["best_score"] for each in envlab_json("runs")] == [38]


def test_runs_are_listed_when_every_folder_is_full(task, small_disk, monkeypatch):
    run = envkernel.start(task, agent="cmd:echo 1 > answer.json; lab submit; sleep 600")
    until(lambda: run.submissions)
    (small_disk / "tmp").mkdir()
    fill(small_disk)
    monkeypatch.setenv("TMPDIR", str(small_disk / "tmp"))
    monkeypatch.chdir(small_disk)
    assert [each["best_score"] for each in envlab_json("runs")] == [41]
    (small_disk / "filler").unlink()
    run.stop()


def test_a_sandbox_that_cannot_start_stops_the_run_and_its_last_grading_is_repeated(
    task, tmp_path, monkeypatch
):
    broken = tmp_path / "broken"
    script = f"""\
        #!/bin/sh
        [ -e {broken} ] && echo "no more mounts" >&2 && exit 1
        exec {shutil.which("bwrap")} "$@"
    """
    write(tmp_path / "bin/bwrap", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    submit = "for n in 1 2 3; do echo $n > answer.json; lab submit; done"
    agent = f"cmd:touch ready; {WAIT_FOR.format('go')}; {submit}; echo 42 > answer.json"
    run = envkernel.start(task, agent=agent)
    until(lambda: (run.path / "sessions/main/workspace/ready").exists())
    broken.touch()
    release(run, "go")
    row = run.wait().summary()
    assert (row["status"], row["fault"], row["final_score"]) == ("stopped", "machine", None)
    assert "no more mounts" in row["reason"]
    broken.unlink()
    assert (run.resume().wait().status, run.final_score) == ("finished", 0)


def test_streams_that_break_after_a_count_of_their_input_are_charged_once(model, task):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 100_000}}}
    raw = f"data: {json.dumps(start)}\n\n".encode()
    broken = Reply(raw=raw, headers={"content-type": "text/event-stream"})
    model.replies = [broken, broken, broken, guess(42, tokens=(1, 0, 0, 0))]
    model.otherwise = Reply("Done.", tokens=(1, 0, 0, 0))
    run = envkernel.run(task, **ONCE | {"model": "anthropic/m"}, price="3,15", cost=0.5)
    assert (run.status, run.summary()["cost_usd"]) == ("finished", pytest.approx(0.3, abs=0.001))


def test_a_stall_does_not_take_all_of_a_short_stage(model, task):
    model.replies = [*[researcher] * 4, Reply(silence="pings")]
    model.otherwise = researcher
    run = envkernel.run(task, rounds=1, approaches=2, implement_time="28s", **ONCE)
    assert (run.final_score, run.summary()["waited_s"] >= 15) == (1, True)


ASKS_A_MODEL = "def evaluate(submission): return float(submission.ask_model('Mark it.', 'text'))"


def test_a_last_grading_that_the_judges_model_failed_is_owed_even_after_the_deadline(
    model, tmp_path
):
    task = make_task(tmp_path / "task", ASKS_A_MODEL, '[judge]\nmodel = "openai/m"\nprice = "1,1"')
    model.otherwise = SPEND_LIMIT
    run = envkernel.run(task, agent="cmd:touch answer.json; sleep 600", time=8)
    assert (run.status, run.summary()["fault"]) == ("out_of_time", "provider")
    too_much = "max_tokens is too large: 16000. This model supports at most 4096 completion tokens"
    model.replies = [Reply(too_much, status=400)]
    model.otherwise = Reply("7")
    assert (run.resume().wait().summary()["fault"], run.final_score) == (None, 7)
    assert 4096 in [request.body["max_completion_tokens"] for request in model.requests]


def test_a_wrong_key_for_the_judges_model_starts_nothing(model, tmp_path, home):
    task = make_task(tmp_path / "task", ASKS_A_MODEL, '[judge]\nmodel = "openai/m"\nprice = "1,1"')
    model.key = "another-key"
    said = refusal("run", task, "--agent", "cmd:true")
    assert ("asks a model" in said, "401" in said, home.exists()) == (True, True, False)
