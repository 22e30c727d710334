"""What the writer of a pinned release and its tests do alike, with the user's files in files/.

Each agent there pauses once, so that its run can be stopped and resumed.
"""

import json
from pathlib import Path

import envkernel

HERE = Path(__file__).parent
FILES = HERE / "files"
RELEASES = sorted(path.parent for path in HERE.glob("*/surface.json"))

AGENT = "cmd:echo 42 > answer.json; echo [] > playbook.json"
CURRICULUM = {"agent": AGENT, "rounds": 1, "tests": 0, "name": "python", "time": "5m"}
CURRICULUM_COMMAND = ["curriculum", "family", "--agent", AGENT, "--rounds", "1", "--tests", "0"]
CURRICULUM_COMMAND += ["--name", "command", "--time", "5m"]


def pinned(release, name):
    return json.loads((release / f"{name}.json").read_text())


def planned_run_ids():
    """Of two studies that use every key between them."""
    plans = [envkernel.study(file, dry_run=True) for file in ("every-key.toml", "probe-keys.toml")]
    return [run["run_id"] for plan in plans for run in plan["runs"]]


def rows_of(db):
    """Every table and view, as lists of objects."""
    db.execute("SET TimeZone = 'UTC'")
    tables = {}
    for (name,) in db.execute("SHOW TABLES").fetchall():
        rows = db.execute(f"SELECT to_json(t) FROM {name} t ORDER BY ALL").fetchall()
        tables[name] = [json.loads(row) for (row,) in rows]
    return tables
