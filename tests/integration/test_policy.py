"""The judge's policy: cooldown, cap, queue, feedback levels, snapshots and private scores."""

import json
import os
import signal

import pytest

import envkernel
from scripted import Reply
from support import (
    WAIT_FOR,
    descendants,
    envlab_json,
    events,
    make_task,
    printed,
    query,
    refusal,
    release,
    until,
    write,
)

TELLING = """
    import time
    from judge import Invalid, Score

    def evaluate(submission):
        answer = submission.json("answer.json")
        time.sleep(1 if answer == 0 else 0)
        if answer < 0:
            raise Invalid("a-reason")
        return Score(answer + 0.71717, "a-hint", {"a-metric": 1}, private_score=answer + 0.82828)
"""
GUESS = "guess() { echo $1 > .new; mv .new answer.json; shift; lab submit --json $@; }\n"


def replies(run, session=None):
    return [json.loads(line) for line in printed(run.path, session).splitlines() if line[0] in "[{"]


@pytest.fixture
def task(tmp_path):
    return make_task(tmp_path / "task", TELLING)


def test_the_cooldown_and_the_cap_cost_nothing_and_survive_a_kill(tmp_path):
    task = make_task(tmp_path / "task", TELLING, '[judge]\ncooldown = "1h"\nmax_submissions = 9')
    agent = f"cmd:{GUESS} guess 1; guess 2; {WAIT_FOR.format('go')}"
    run = envkernel.start(task, agent=agent, time="2h", max_submissions=2)
    until(lambda: len(replies(run)) == 2)
    os.kill(events(run.path)[0]["pid"], signal.SIGKILL)
    until(lambda: not descendants())
    release(run.resume(), "go")
    first, *refused = replies(run.wait())
    assert [first["status"], *{each["status"] for each in refused}] == ["valid", "refused"]
    assert 3500 < refused[2]["wait_s"] < refused[0]["wait_s"] < 3600
    assert "The cooldown is 1h: wait 3" in refused[0]["feedback"]
    assert query("SELECT source FROM submissions ORDER BY seq") == [("agent",), ("final",)]
    assert query("SELECT policy->>'max_submissions' FROM leaderboard") == [("2",)]


def test_the_baseline_keeps_to_a_cooldown_and_a_cap(tmp_path):
    envkernel.new_task(tmp_path / "new")
    row = envlab_json("run", "new", "--cooldown", "0.3", "--max-submissions", 3)
    times = [each["elapsed_s"] for each in events(row["path"], "submitted") if each["number"]]
    assert (row["status"], len(times)) == ("finished", 3)
    assert min(times[1] - times[0], times[2] - times[1]) >= 0.299


def test_tickets_wait_in_a_bounded_queue_where_sessions_take_turns(tmp_path):
    task = make_task(tmp_path / "task", TELLING, "[judge]\nqueue = 4")
    script = f"""{GUESS}
        case $ENVLAB_STAGE-$ENVLAB_SEED in
            implement-0) for n in 1 2 3 4 5; do guess 0 --no-wait; done
                lab verdict 4 --no-wait --json; lab verdict 4 --json; lab verdict 9 2>&1 ;;
            implement-1) {WAIT_FOR.format("go")}; guess 5 ;;
        esac; true
    """
    run = envkernel.start(task, agent=f"cmd:{script}", rounds=1, approaches=2)
    until(lambda: len(events(run.path, "submitted")) >= 4)
    write(run.path / "sessions/r1-a2/workspace/go", "")
    seen = [(each["status"], each.get("ticket")) for each in replies(run.wait(), "r1-a1")]
    assert seen == [
        *(("queued", n) for n in (1, 2, 3, 4)),
        ("refused", None),
        ("queued", 4),
        ("valid", 4),
    ]
    assert "There is no ticket '9'" in printed(run.path)
    sent = [each for each in run.submissions if each["number"]]  # In the order of their verdicts.
    assert sent[-1]["session"] == "r1-a1"
    assert sent[-1]["elapsed_s"] < min(s["elapsed_s"] for s in sent if s["session"] == "r1-a2")


@pytest.mark.parametrize(
    ("level", "heard"),
    [
        ("none", set()),
        ("validity", {"valid"}),
        ("score", {"valid", "71717", "best so far"}),
        ("full", {"valid", "71717", "best so far", "a-hint", "a-metric", "a-reason"}),
    ],
)
def test_nothing_above_the_feedback_level_reaches_a_session(task, level, heard):
    script = f"""{GUESS}
        case $ENVLAB_STAGE$ENVLAB_ROUND in
            prepare0) echo ok > summary.md ;;
            implement1) guess -1; guess 3; lab verdict 2; lab scores; lab scores --json
                echo 777 > answer.json; sleep 0.5; echo 4 > answer.json ;;
            implement2) cd /history; ls r1-a1; cat README.md ranking.json r1-a1/verdicts.json ;;
        esac
    """
    options = {"rounds": 2, "approaches": 1, "snapshot_every": 0.1}
    run = envkernel.run(task, agent=f"cmd:{script}", feedback=level, **options)
    everything = printed(run.path)
    signs = {"valid", "71717", "best so far", "a-hint", "a-metric", "a-reason", "82828", "777."}
    assert {sign for sign in signs if sign in everything} == heard
    assert (
        ("best\n" in printed(run.path, "r2-a1"))
        == ('"place": 1' in everything)
        == ("71717" in heard)
    )
    assert query("SELECT best_score, private_score FROM runs") == [(3.71717, 3.82828)]
    assert query("SELECT source FROM submissions WHERE score > 777") == [("snapshot",)]


def test_snapshots_are_unseen_and_grade_only_what_has_changed(task):
    script = f"""{GUESS}
        put() {{ echo $1 > .new; mv .new answer.json; touch -a -d 2001-01-01 answer.json; }}
        put 1; {WAIT_FOR.format("a")}; sleep 0.5; stat -c %x answer.json
        put 9; {WAIT_FOR.format("b")}; lab submit --json; sleep 0.5; lab scores --json
    """
    run = envkernel.start(task, agent=f"cmd:{script}", snapshot_every="0.1s")
    for score, name in (2, "a"), (10, "b"):
        until(lambda: score in [round(each["score"] or 0) for each in run.submissions])  # noqa: B023
        release(run, name)
    verdict, scores = replies(run.wait())
    assert printed(run.path).startswith("2001-01-01")
    assert (verdict["number"], verdict["best"], scores) == (1, True, [verdict])
    columns = "source, best_submitted::INT, best_any::INT, current_score::INT"
    assert query(f"SELECT {columns} FROM best_so_far WHERE status = 'valid' ORDER BY seq") == [
        ("snapshot", None, 2, 2),
        ("snapshot", None, 2, 10),
        ("agent", 10, 2, 10),
        ("final", 10, 2, 10),
    ]
    assert envkernel.best(run, "best")["higher"]["source"] == "snapshot"
    assert "napshot" not in (run.path / "sessions/main/notebook.ipynb").read_text()


def test_a_model_is_told_the_rules_and_nothing_of_snapshots(task, model):
    model.otherwise = lambda _: Reply("Done.")
    options = {"model": "anthropic/claude-sonnet-4-5", "params": {"keep_going": False}}
    envkernel.run(task, feedback="score", cooldown="5m", max_submissions=7, **options)
    told = model.requests[0].conversation
    assert "only the score. Submissions must be 5m apart. You may submit 7 times." in told
    assert "napshot" not in told


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--feedback some", "--feedback: it must be 'none', 'validity', 'score' or 'full'"),
        ("--cooldown soon", "--cooldown: 'soon' is not a duration"),
        ("--max-submissions -1", "--max-submissions: it must be greater than or equal to 0"),
    ],
)
def test_a_bad_policy_is_named(task, options, words):
    assert words in refusal("run", task, "--agent", "cmd:true", *options.split())
