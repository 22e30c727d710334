"""Rounds with each model agent, the CLIs among them."""

import os
import signal

import pytest

import envkernel
from proposals import idea, propose
from scripted import Reply
from support import (
    descendants,
    envlab_json,
    events,
    query,
    until,
)


@pytest.mark.usefixtures("own_clis")
def test_claude_code_does_two_rounds_of_three_with_a_kill_between(task, model):
    first = [idea(name) for name in ("forty", "fifty", "sixty")]
    second = [idea(name) for name in ("borrow", "wait", "idle")]
    steps = {
        "This is the preparation": ["echo 'Near 40.' > summary.md"],
        "start of round 1": ["echo '{}' > proposals.json", None, propose(*first)],
        "start of round 2": [propose(*second)],
        "forty: Try": ["echo 'echo $((40 + $1))' > n.sh; sh n.sh 0 > answer.json; lab submit"],
        "fifty: Try": ["echo 50 > answer.json; lab submit"],
        "sixty: Try": ["echo 60 > answer.json; lab submit"],
        "borrow: Try": ["sh /history/r1-a1/workspace/n.sh 1 > answer.json; lab submit"],
        "wait: Try": ["sleep 2", "sleep 600", "echo 42 > answer.json; lab submit"],
        "idle: Try": [],
    }

    def reply(request):
        (own,) = (left for words, left in steps.items() if words in request.conversation)
        return Reply(shell=step) if own and (step := own.pop(0)) else Reply("Done.")

    def ended():
        return [event["session"] for event in events(run.path, "session_ended")]

    model.otherwise = reply
    options = {"model": "anthropic/claude-sonnet-4-5", "params": {"keep_going": False}}
    run = envkernel.start(task, agent="claude-code", rounds=2, approaches=3, **options)
    until(lambda: len(ended()) == 8 and len(steps["wait: Try"]) == 1, seconds=200)
    os.kill(events(run.path)[0]["pid"], signal.SIGKILL)
    until(lambda: not descendants())
    assert (run.status, run.best_score) == ("interrupted", 1)
    assert any("it must be a valid array" in each.conversation for each in model.requests)

    assert envlab_json("resume", run.id)["status"] == "finished"
    started = events(run.path, "session_started")
    assert ([event["session"] for event in started[9:]], len(set(ended()))) == (["r2-a2"], 9)
    assert len({e["stage"]["time_limit_s"] for e in started if e["session"] == "r2-a2"}) == 1
    best = query("SELECT session, title FROM sessions WHERE place <= 2 ORDER BY place")
    assert best == [("r2-a2", "wait"), ("r2-a1", "borrow")]


@pytest.mark.usefixtures("own_clis")
@pytest.mark.parametrize("agent", ["builtin", "claude-code", "codex"])
def test_a_stage_that_runs_out_of_time_keeps_what_it_wrote(task, model, agent):
    def reply(request):
        proposing = "start of round 1" in request.conversation
        return Reply(shell=f"{propose(idea('late'))}; sleep 600") if proposing else Reply("Done.")

    model.otherwise = reply
    name = "openai/gpt-5" if agent == "codex" else "anthropic/claude-sonnet-4-5"
    times = {"prepare_time": 1, "propose_time": 8, "implement_time": 1}
    run = envkernel.run(task, agent=agent, model=name, rounds=1, **times)
    assert (run.status, query("SELECT max(title) FROM sessions")) == ("finished", [("late",)])
    assert query("SELECT reason FROM sessions WHERE stage = 'propose'") == [
        ("The stage's time limit of 8s is up.",)
    ]
