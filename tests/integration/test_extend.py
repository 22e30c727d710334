"""Adding to the budget of a run that is live."""

import json

import pytest

import envkernel
from scripted import Reply
from support import WAIT_FOR, envlab, printed, query, refusal, release, until, working_on


def test_added_time_moves_the_deadline_and_survives_a_resume(task):
    run = envkernel.start(task, agent=f"cmd:{WAIT_FOR.format('go')}; lab time --json", time=6)
    run.extend(extra_time="1m")
    envlab("extend", run.id, "--extra-time", "2m")
    until(lambda: run.time_left < 179)
    assert run.status == "running"
    run.stop().resume()
    release(run, "go")
    assert json.loads(printed(run.wait().path))["limit_s"] == 186
    assert query("SELECT status, time_limit_s FROM runs") == [("finished", 186)]


def test_added_money_is_spent_and_the_agent_hears_only_of_the_time(task, model):
    model.replies = [Reply(shell=WAIT_FOR.format("go"))]
    model.otherwise = Reply(shell="true")
    run = envkernel.start(task, model="openai/m", price="1000,1000", cost=0.5)
    working_on(run, "while")
    run.extend(extra_cost="0.77", extra_time="1h")
    release(run, "go")
    assert run.wait().status == "out_of_money"
    assert run.summary()["cost_usd"] == pytest.approx(1.27, abs=0.11)
    assert "1h5" in model.requests[-1].conversation or "2h" in model.requests[-1].conversation
    assert "1.27" not in model.requests[-1].conversation


def test_what_cannot_be_added_is_refused(task):
    run = envkernel.start(task, agent="cmd:sleep 600")
    assert "Give the time or the money" in refusal("extend", run.id)
    assert "no cost limit" in refusal("extend", run.id, "--extra-time", "1h", "--extra-cost", "1")
    assert "The time to add" in refusal("extend", run.id, "--extra-time", "-5")
    assert run.time_left <= 3600
    assert "Resume it" in refusal("extend", run.stop().id, "--extra-time", "1h")
