"""Run folders that a released EnvLab wrote. Every later version must open them whole."""

import shutil
from pathlib import Path

import pytest

import envkernel
import judge
from released.lab import (
    CURRICULUM,
    CURRICULUM_COMMAND,
    FILES,
    HERE,
    RELEASES,
    pinned,
    planned_run_ids,
    rows_of,
)
from scripted import guess
from support import envlab, events, printed, query, until


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, home, tmp_path):
    """The current folder has the user's files, and the lab home that the release left."""
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(request.param / "runs", home)
    return request.param


def test_every_row_of_every_table_is_as_it_was(release):
    with judge.connect() as db:
        now = rows_of(db)
    for table, rows in pinned(release, "rows").items():
        assert len(now[table]) == len(rows), table
        for row, same in zip(rows, now[table], strict=True):
            assert {name: same[name] for name in row} == row, table


@pytest.mark.parametrize(
    ("name", "task", "sessions", "best"),
    [
        ("solo", "nearest", ["main"], 0),
        ("rounds", "nearest", ["r1-a1", "r2-a1", "r2-propose"], 0),
        ("practice", "nearest", ["p2", "t1", "t2", "t3", "t4", "t5"], 0),
        ("roles", "tug", ["left", "right"], 6),
    ],
)
def test_a_run_of_each_protocol_goes_on_where_it_stopped(release, name, task, sessions, best):
    run = envkernel.open_run(name)
    before = len(events(run.path, "session_started"))
    assert run.regrade(task).differences == []
    assert (run.resume(task=task).wait().status, run.best_score) == ("finished", best)
    assert sorted(e["session"] for e in events(run.path, "session_started")[before:]) == sessions
    assert (run.summary()["damaged_lines"], run.summary()["resumes"]) == (0, 1)
    assert (run.path / "supervisor.log").read_text() == ""
    assert name in run.report().read_text()


def test_a_run_keeps_its_options_in_a_resume_and_in_a_replay(release):
    run = envkernel.open_run("solo").resume(task="nearest").wait()
    assert printed(run.path).endswith('3 {"depth": 2}\n')
    replay = envkernel.open_run(run.replay(task="nearest")["path"])
    (before,), (now,) = (events(each.path, "run_started") for each in (run, replay))
    before["policy"]["snapshot_every"] = 0
    for field in "seed", "params", "policy", "network":
        assert now[field] == before[field]


def test_a_probe_goes_on_in_its_conversation(release, model):
    model.replies = [guess(42)]
    run = envkernel.open_run("probe").resume(task="nearest").wait()
    assert (run.status, run.best_score) == ("finished", 0)
    first = model.requests[0]
    assert (first.body["reasoning_effort"], first.body["temperature"]) == ("low", 0.5)
    assert "echo 40" in first.conversation


def test_a_persons_run_goes_on(release):
    run = envkernel.open_run("person").resume(task="nearest")
    until(lambda: len(events(run.path, "session_started")) == 2)
    assert (run.status, run.stop().status) == ("running", "stopped")


def test_studies_and_curricula_repeat_none_of_their_runs(release, home):
    assert planned_run_ids() == pinned(release, "run_ids")
    sizes = {path: path.stat().st_size for path in home.glob("*/events.jsonl")}
    assert envkernel.study("study.toml")["status"] == "finished"
    assert envkernel.curriculum("family", **CURRICULUM)["status"] == "finished"
    envlab(*CURRICULUM_COMMAND)
    assert {path: path.stat().st_size for path in home.glob("*/events.jsonl")} == sizes


def test_format_1_opens_and_goes_on(home, task, model):
    shutil.copytree(HERE / "format-1", home / "old")
    columns = "status, best_score, final_score, cost_usd, damaged_lines, policy->>'snapshot_every'"
    assert query(f"SELECT {columns} FROM runs") == [("out_of_money", 2, 2, 0.2, 0, "0.0")]
    assert query("SELECT place, network->>'install' FROM leaderboard") == [(1, "false")]
    run = envkernel.open_run("old")
    assert run.regrade(task).differences == []

    model.replies = [guess(42)]
    assert run.resume(task=task, extra_cost=0.2).wait().best_score == 0
    assert "echo 40" in model.requests[0].conversation
    assert "valid" in run.report().read_text()
    assert len(events(run.path, "run_resumed")) == 1


def test_rounds_and_practice_in_format_1_open_whole(home):
    for name in "rounds", "practice":
        shutil.copytree(HERE / f"format-1-{name}", home / name)
        run = envkernel.open_run(name)
        assert (run.status, run.summary()["damaged_lines"]) == ("finished", 0)
    ranking = "SELECT title, score, place FROM sessions WHERE place > 0 ORDER BY place"
    assert query(ranking) == [("near", 2, 1), ("far", 8, 2)]
    assert query("SELECT id, inferred FROM lessons") == [("L1", "Look first")]
    assert query("SELECT run_id, steps FROM episodes") == [("practice", 1)]
    assert envkernel.best("rounds", "out")["message"] == "Near"
    assert Path("out/answer.json").read_text() == "40\n"
