"""`make bench`: the tables at EdgeBench's size, 2,000 runs and a million submissions."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import duckdb

sys.path.insert(0, str(Path(__file__).parents[1]))

from judge.ledger.home import Home
from judge.views import database
from support import BIN, recorded_run

RUNS, SUBMISSIONS, TURNS = 2000, 500, 15
PLAIN = """
import duckdb, sys
for row in duckdb.connect(sys.argv[1], read_only=True).execute("FROM leaderboard").fetchall():
    print(*row)
"""


def timed(action, *args, **options):
    began = time.perf_counter()
    action(*args, **options)
    return time.perf_counter() - began


def add_run(home, task):
    scores = [random.random() for _ in range(SUBMISSIONS)]
    with recorded_run(home, scores, digest=f"task-{task}", anchors=(1, 0)) as run:
        return run.folder


def lab_of(path, count):
    (home := Home(path)).create()
    for number in range(count):
        add_run(home, number % 134)
    print(f"Publishing {count:,} runs at once: {timed(database.publish, home):.1f} s")
    return home


def main(folder):
    small, large = lab_of(folder / "small", 20), lab_of(folder / "large", RUNS)
    plain = shutil.copy(large.database, folder / "plain.duckdb")
    with duckdb.connect(plain) as db:
        assert db.execute("SELECT count(*) FROM submissions").fetchone() == (RUNS * SUBMISSIONS,)
    env = os.environ | {"ENVLAB_HOME": str(large.path)}
    commands = {
        "plain": [sys.executable, "-c", PLAIN, plain],
        "table": [BIN / "envlab", "sql", "FROM leaderboard"],
        "json": [BIN / "envlab", "sql", "FROM leaderboard", "--json"],
    }
    times = {name: [] for name in (*commands, "small", "large")}
    for _ in range(TURNS):
        for name, argv in commands.items():
            times[name].append(timed(subprocess.check_output, argv, env=env))
    assert len(json.loads(subprocess.check_output(commands["json"], env=env))) == RUNS
    for _ in range(TURNS):
        for name, home in ("small", small), ("large", large):
            times[name].append(timed(database.publish, home, add_run(home, 0)))
    missed = False
    for what, ours, theirs, target in [
        ("envlab sql, against plain DuckDB", "table", "plain", 3),
        ("The same with --json", "json", "plain", 3),
        ("Publishing a run among 2,000, against among 20", "large", "small", 1.5),
    ]:
        a, b = median(times[ours]), median(times[theirs])
        print(f"{what}: {a * 1e3:.0f} ms and {b * 1e3:.0f} ms, {a / b:.2f} times (target {target})")
        missed |= a / b > target
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
