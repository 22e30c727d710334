"""A ledger to which a later EnvLab has added events and fields."""

import json
import shutil

import pytest

import envkernel
from released.lab import FILES, RELEASES
from support import envlab, events, query, refusal

STAMP = {"at": "2030-01-01T00:00:00+00:00", "elapsed_s": 99.0}


@pytest.fixture
def run(home):
    shutil.copytree(RELEASES[0] / "runs/solo", home / "solo")
    return envkernel.open_run("solo")


def append(run, **fields):
    with (run.path / "events.jsonl").open("a") as ledger:
        print(json.dumps(fields), file=ledger)


def test_an_unknown_event_is_read_past_with_a_warning_and_is_no_damage(run):
    append(run, seq=len(events(run.path)) + 1, type="foreseen", session="other", **STAMP)
    row = "SELECT status, best_score, elapsed_s, damaged_lines FROM runs"
    assert query(row) == [("stopped", 2, 99, 0)]
    assert query("SELECT session FROM sessions") == [("main",)]
    said = envlab("report", "solo").stderr
    assert said.count("events from a newer EnvLab, such as 'foreseen'") == 1


def test_nothing_is_added_after_an_unknown_event(run):
    append(run, seq=len(events(run.path)) + 1, type="foreseen", **STAMP)
    before = events(run.path)
    assert "Upgrade to add to it" in refusal("resume", "solo", "--task", FILES / "nearest")
    assert events(run.path) == before


@pytest.mark.parametrize(
    "line", [{"type": "foreseen"}, {"seq": 99, "type": 5, **STAMP}, {"type": "graded", **STAMP}]
)
def test_what_no_envlab_would_write_is_damage(run, line):
    append(run, **line)
    assert query("SELECT status, damaged_lines FROM runs") == [("stopped", 1)]


def test_unknown_fields_are_ignored(home):
    folder = shutil.copytree(RELEASES[0] / "runs/roles", home / "roles")
    started, *rest = events(folder)
    started |= {"foreseen": 1, "world": started["world"] | {"foreseen": 1}}
    lines = [json.dumps(event) + "\n" for event in (started, *rest)]
    (folder / "events.jsonl").write_text("".join(lines))
    assert query("SELECT status, damaged_lines FROM runs") == [("stopped", 0)]
