"""bubblewrap on machines that are unlike ours."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, envlab, envlab_json, make_task, printed, write


@pytest.fixture
def refused_namespaces(tmp_path, monkeypatch):
    """bwrap as it behaves on a machine that forbids user namespaces."""
    script = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n"
    write(tmp_path / "bin/bwrap", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")


@pytest.mark.usefixtures("refused_namespaces")
def test_without_a_sandbox_nothing_runs_and_the_fix_is_named(task, home, tmp_path):
    done = envlab("run", task, "--agent", f"cmd:touch {tmp_path}/ran", status=1)
    assert "No permissions to create new namespace" in done.stderr
    assert "user namespaces" in done.stderr
    assert not (tmp_path / "ran").exists()
    assert not list(home.glob("*/events.jsonl"))
    assert envlab_json("doctor", status=1)["ok"] is False


@pytest.mark.parametrize("place", ["/workspace", "/data"])
def test_envlab_may_be_installed_where_sandboxes_have_folders_of_their_own(tmp_path, place):
    if sys.prefix == sys.base_prefix:
        pytest.skip("this needs a virtual environment to move")
    counting = (
        "def evaluate(s): return len(list(s.path.rglob('*'))) + len(s.run(['ls', '/data']).stdout)"
    )
    task = make_task(tmp_path / "task", counting)
    write(task / "data/a", "")
    machine = ["bwrap", "--bind", sys.prefix, f"{place}/venv", "--bind", ROOT, f"{place}/envlab"]
    for path in set(Path("/").iterdir()) - {Path(place)}:
        machine += (
            ["--symlink", path.readlink(), path]
            if path.is_symlink()
            else ["--dev-bind", path, path]
        )
    python = [
        "env",
        f"PYTHONPATH={place}/envlab",
        f"{place}/venv/bin/python",
        "-m",
        "envkernel.cli",
    ]
    run = ["run", task, "--agent", "cmd:echo 1 > answer.json; lab submit; ls -A", "--json"]
    result = json.loads(subprocess.run([*machine, *python, *run], stdout=subprocess.PIPE).stdout)
    assert result["best_score"] == 3
    assert printed(result["path"]).endswith(")\nanswer.json\ntask.md\n")
