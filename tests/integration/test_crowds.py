"""Many sessions at once, and sessions that take too much."""

from support import WAIT_FOR, events, peak_mb, printed, query, side_by_side, until, write

# Each is bounded, so that it does no harm if the limit that it tests fails.
HOGS = {
    "memory": "python -c 'import time; x = b\"x\" * 800_000_000; time.sleep(60)'",
    "forks": "f() { [ $1 -lt 8 ] && { f $(($1 + 1)) & f $(($1 + 1)) & }; sleep 60; }; f 0",
    "disk": "for n in $(seq 20); do head -c 10M /dev/zero > $n; done; sleep 60",
    "output": "yes | head -c 100M",
    "garbage": "python garbage.py",
}
GARBAGE = """
    import random, socket
    def connect():
        (client := socket.socket(socket.AF_UNIX)).connect("/run/envlab/lab")
        return client
    chance, answers = random.Random(0), set()
    for size in [1, 100, 10**4, 10**6] * 10:
        with connect() as client:
            try:
                client.sendall(chance.randbytes(size) + b"\\n")
                answers.add(client.recv(45))
            except ConnectionError:
                pass
    silent = [connect() for _ in range(80)]
    print(*answers, silent[-1].recv(99))
"""


def test_hogs_are_stopped_by_name_and_their_sibling_carries_on(backend, tmp_path):
    steady = f"echo 40 > answer.json; lab submit; {WAIT_FOR.format('go')}"
    steady += "; echo 42 > answer.json; lab submit"
    limits = "[environment]\nmemory = '400MB'\nprocesses = 100\ndisk = '50MB'"
    run = side_by_side(tmp_path, HOGS | {"steady": steady}, limits, {"garbage.py": GARBAGE})
    until(lambda: len(events(run.path, "session_ended")) == 2 + len(HOGS))
    assert peak_mb(events(run.path)[0]["pid"]) < 200
    write(run.path / "sessions/r1-a6/workspace/go", "")
    assert (run.wait().status, run.best_score) == ("finished", 0)
    reasons = dict(query("SELECT title, reason FROM sessions"))
    assert "more than 400MB of memory" in reasons["memory"]
    assert "more than 100 processes" in reasons["forks"]
    assert "more than 50MB of disk" in reasons["disk"]
    assert "[output cut after 1,048,576 characters]" in printed(run.path, "r1-a4")
    assert "one short JSON line" in printed(run.path, "r1-a5")
    assert "More than 64 requests are open" in printed(run.path, "r1-a5")
    assert (run.path / "supervisor.log").read_text() == ""


def test_32_sessions_work_at_once(tmp_path):
    work = "echo {} > answer.json; lab submit; until [ -e go ]; do sleep 1; done"
    run = side_by_side(tmp_path, {f"s{n}": work.format(42 + n) for n in range(32)})
    until(lambda: len(run.submissions) == 32, seconds=120)
    assert peak_mb(events(run.path)[0]["pid"]) < 200
    assert len(events(run.path, "session_ended")) == 2
    run.stop()
    scores = query("SELECT title, score FROM sessions WHERE title IS NOT NULL ORDER BY score")
    assert scores == [(f"s{n}", n) for n in range(32)]
