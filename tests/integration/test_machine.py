"""What happens to the machine under a run: a full disk, a clock that jumps, sleep, a move."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil
import pytest

import envkernel
from support import (
    WAIT_FOR,
    descendants,
    envlab,
    envlab_json,
    events,
    fill,
    lacking,
    query,
    release,
    until,
    write,
)

GO = WAIT_FOR.format("go")
GUESS = "echo {} > answer.json; lab submit"


def test_a_full_disk_ends_the_run_by_name_and_it_resumes_once_there_is_room(task, small_disk):
    busy = f"{GUESS.format(40)}; until [ -e go ]; do lab submit; done; {GUESS.format(41)}"
    run = envkernel.start(task, agent=f"cmd:{busy}")
    until(lambda: run.submissions)
    fill(small_disk)
    run.wait()
    assert (run.status, run.best_score) == ("interrupted", 2)
    assert "No space left" in envlab("resume", run.id, status=1).stderr
    assert "No space left" in envlab("run", task, "--agent", "cmd:true", status=1).stderr
    assert [each["best_score"] for each in envlab_json("runs")] == [2]
    assert envlab_json("sql", "SELECT best_score FROM runs") == [{"best_score": 2}]

    (small_disk / "filler").unlink()
    release(run, "go")
    assert (run.resume().wait().status, run.best_score) == ("finished", 1)
    assert query("SELECT damaged_lines FROM runs") == [(0,)]
    assert len(events(run.path, "graded")) == len(events(run.path, "submitted"))


def test_the_command_that_holds_a_run_says_that_the_disk_is_full(task, small_disk):
    agent = "cmd:cat /dev/zero > big; while :; do lab submit; done"
    done = envlab("run", task, "--agent", agent, status=1)
    assert "No space left" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_neither_sleep_nor_a_clock_that_jumps_touches_the_budget(task, tmp_path, monkeypatch):
    """Across a real sleep the wall clock jumps and the monotonic one does not, as here."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        lacking("libfaketime is not installed")
    offset = write(tmp_path / "offset", "+0")
    with monkeypatch.context() as patch:
        # libfaketime 0.9.10 makes the call behind Python's time.sleep fail.
        sleep = "import select, time; time.sleep = lambda s: select.select([], [], [], s)"
        patch.setenv("PYTHONPATH", str(write(tmp_path / "site/sitecustomize.py", sleep).parent))
        patch.setenv("LD_PRELOAD", str(library))
        patch.setenv("FAKETIME_TIMESTAMP_FILE", str(offset))
        patch.setenv("FAKETIME_NO_CACHE", "1")
        patch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        steps = [f"{GUESS.format(n)}; {WAIT_FOR.format(n)}" for n in (39, 40, 41)]
        run = envkernel.start(task, agent=f"cmd:{'; '.join(steps)}", time="10m", sandbox="bwrap")
    for count, (answer, jump) in enumerate([(39, "+9h"), (40, "-400d"), (41, "+0")], 1):
        until(lambda: len(run.submissions) == count)  # noqa: B023
        for process in (asleep := descendants()):
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        offset.write_text(jump)
        for process in asleep:
            with suppress(psutil.NoSuchProcess):
                process.resume()
        release(run, str(answer))
    assert (run.wait().status, run.best_score) == ("finished", 1)
    sent = events(run.path, "submitted")[:3]
    times = [datetime.fromisoformat(each["at"]) for each in sent]
    assert [round((at - times[0]).total_seconds() / 3600) for at in times] == [0, 9, -9600]
    assert 0 < sent[0]["elapsed_s"] < sent[1]["elapsed_s"] < sent[2]["elapsed_s"] < 600


@pytest.mark.parametrize("when", ["stopped", "live"])
def test_a_lab_home_that_was_moved_opens_and_resumes(task, tmp_path, home, monkeypatch, when):
    run = envkernel.start(task, agent=f"cmd:{GUESS.format(40)}; {GO}; {GUESS.format(41)}")
    until(lambda: run.submissions)
    if when == "stopped":
        run.stop()
    monkeypatch.setenv("ENVLAB_HOME", str(home.rename(tmp_path / "new place")))
    until(lambda: not descendants())
    moved = envkernel.open_run(run.id)
    assert moved.status == "stopped" or "has been moved" in moved.summary()["reason"]
    release(moved, "go")
    assert (moved.resume().wait().status, moved.best_score) == ("finished", 1)
    assert query("SELECT run_id, best_score FROM leaderboard") == [(run.id, 1)]
    assert envkernel.best(run.id, tmp_path / "out")["score"] == 1
    assert moved.regrade().differences == []
    assert not home.exists()
