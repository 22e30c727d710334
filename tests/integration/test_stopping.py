"""Targets, more budgets, raised limits, and being told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import envkernel
from proposals import idea, propose
from scripted import Reply, guess, shell
from support import envlab, envlab_json, events, make_task, query, refusal

COUNT_UP = "cmd:for n in 39 40 41 42; do echo $n > answer.json; lab submit; done; sleep 600"


def test_a_run_finishes_at_its_target(task):
    row = envlab_json("run", task, "--agent", COUNT_UP, "--target", 1)
    assert (row["status"], row["reason"]) == ("finished", "The target of 1 is reached.")


def test_a_perfect_score_is_not_paid_to_be_improved(model, task, tmp_path):
    before = envkernel.run(task, agent="cmd:true").summary()["task_digest"]
    make_task(task, toml="[score]\npass = 3")
    with_a_table = envkernel.run(task, agent="cmd:true").summary()["task_digest"]
    make_task(task, toml="[score]\ntarget = 0\npass = 3")
    model.replies = [guess(42)]
    run = envkernel.run(task, model="openai/m")
    assert (run.status, run.best_score, len(model.requests)) == ("finished", 0, 1)
    assert run.summary()["task_digest"] == with_a_table != before


def test_a_target_ends_rounds_too(task):
    agent = f"cmd:echo 42 | tee summary.md answer.json; {propose(idea('a'))}"
    run = envkernel.run(task, agent=agent, rounds=5, target=0)
    assert (run.status, run.final_score) == ("finished", 0)
    assert query("SELECT max(round) FROM sessions") == [(1,)]


@pytest.mark.parametrize(
    ("option", "first", "then", "status"),
    [("--max-steps", 3, 5, "out_of_steps"), ("--token-budget", 300, 550, "out_of_tokens")],
)
def test_steps_and_tokens_are_budgets_that_a_resume_can_raise(
    model, task, option, first, then, status
):
    model.otherwise = shell("true")
    said = envlab("run", task, "--model", "openai/m", option, first).stdout
    assert f"{option} N" in said
    assert query("SELECT status, model_steps, tokens FROM runs") == [(status, 3, 330)]
    assert query("SELECT count(*) FROM actions WHERE status = 'ok'") == [(3,)]
    assert f"Give a higher {option}" in refusal("resume", "last")
    row = envlab_json("resume", "last", option, then)
    assert (row["status"], row["model_steps"], len(model.requests)) == (status, 5, 5)
    assert f"Give a higher {option}" in refusal("resume", "last")


def test_a_resume_raises_a_sessions_limits_and_the_task_stays_the_same(tmp_path):
    task = make_task(tmp_path / "task", toml='[environment]\nmemory = "100MB"')
    hog = "python -c 'import time; hog = b\"x\" * 300_000_000; time.sleep(1.5)'"
    agent = f"cmd:echo 41 > answer.json; lab submit; {hog} && echo 42 > answer.json && lab submit"
    run = envkernel.run(task, agent=agent, max_submissions=1)
    assert run.status == "failed"
    assert "The memory limit of 100MB was passed by" in run.summary()["reason"]
    assert "`envlab resume --memory` raises" in run.summary()["reason"]
    assert run.resume(memory="1GB").wait().status == "failed"  # It may submit no more.
    assert (run.resume(max_submissions=9).wait().status, run.best_score) == ("finished", 0)
    assert run.summary()["params"]["memory"] == "1GB"
    with pytest.raises(envkernel.BadInput, match="Did you mean 'memory'"):
        run.resume(memroy="2GB")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target nan", "finite"),
        ("--max-steps 3", "Add --model"),
        ("--processes 0", "1 or more"),
        ("--memory 8MB", "32MB or more"),
        ("--disk lots", "--disk: "),
    ],
)
def test_a_bad_limit_starts_nothing(task, home, options, words):
    assert words in refusal("run", task, "--agent", "cmd:true", *options.split())
    assert not home.exists()


def test_on_end_runs_after_the_report_and_its_failure_changes_nothing(task):
    command = 'cat > row.json; ls "$ENVLAB_PATH" > listing; echo $ENVLAB_STATUS > status; exit 3'
    run = envkernel.run(task, agent=COUNT_UP, target=0, on_end=command)
    assert json.loads(Path("row.json").read_text())["best_score"] == 0
    assert "report.html" in Path("listing").read_text()
    assert (run.status, Path("status").read_text()) == ("finished", "finished\n")
    assert "--on-end failed: it exited with status 3" in (run.path / "supervisor.log").read_text()


@pytest.fixture
def inbox():
    """A webhook on loopback: its address, and what it has been sent."""
    messages = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}", messages
        server.shutdown()


def test_a_person_is_told_of_a_question_a_fault_and_the_end(model, task, config, inbox):
    url, messages = inbox
    config(f"""
        [notify]
        urls = ["{url}"]
        command = 'echo "$ENVLAB_EVENT $ENVLAB_MESSAGE" >> told'
    """)
    ask = "lab ask --timeout 0 'Is $(touch escaped) fine?'"
    model.replies = [shell(f"{ask}; {ask}"), Reply("insufficient_quota", status=429), guess(42)]
    run = envkernel.run(task, model="openai/m", params={"keep_going": False})
    run.resume().wait()
    assert sorted(message["title"] for message in messages) == [
        "EnvLab: nearest asks a question",
        "EnvLab: nearest has stopped on the provider's fault",
        "EnvLab: nearest is over: finished",
    ]
    assert "Best score: 0." in messages[-1]["message"]
    assert "question Is $(touch escaped) fine?" in Path("told").read_text()
    assert not Path("escaped").exists()
    assert url not in json.dumps(events(run.path))


def test_a_bad_config_file_starts_nothing(task, home, config):
    config('[notify]\nurls = ["nosuch://secret-token"]')
    said = refusal("run", task, "--agent", "cmd:true")
    assert ("URL 1 in notify.urls" in said, "secret-token" in said) == (True, False)
    assert not home.exists()
