"""An agent, a sandbox and a protocol from another package: each is one file and an entry point."""

import shutil
from pathlib import Path

import pytest

from support import envlab_json, events, printed, query, refusal, write

ENTRY_POINTS = """
    [envlab.agents]
    counting = counting_agent:Counting
    loose = loose_agent:Loose

    [envlab.sandboxes]
    named = named_sandbox:Named

    [envlab.protocols]
    relay = relay_protocol:Relay
"""


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    """As pip would leave it."""
    site = shutil.copytree(Path(__file__).parents[1] / "outside", tmp_path / "site")
    write(
        site / "outside-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: outside\nVersion: 1\n"
    )
    write(site / "outside-1.dist-info/entry_points.txt", ENTRY_POINTS)
    monkeypatch.setenv("PYTHONPATH", str(site))
    return site


def test_the_three_work_together(task):
    options = ["--agent", "counting:38", "--sandbox", "named", "--effort", "high"]
    run = envlab_json("run", task, *options, "--protocol", "relay", "-P", "legs", "3")
    assert (run["status"], run["best_score"]) == ("finished", 1)
    assert (run["protocol"], run["sandbox"], run["params"]["legs"]) == ("relay", "named", 3)
    assert query("SELECT session, stage, builds_on, score, place FROM sessions ORDER BY round") == [
        ("leg1", "leg", None, 3, 3),
        ("leg2", "leg", "leg1", 2, 2),
        ("leg3", "leg", "leg2", 1, 1),
    ]
    delivered = [event["deliverable"] for event in events(run["path"], "session_ended")]
    assert delivered == ["39\n", "40\n", "41\n"]
    assert printed(run["path"]).count("in named") == 3
    assert events(run["path"], "thought")[0]["text"] == "nearest, effort high"
    assert events(run["path"])[0]["versions"]["named"] == "named 1.0"
    assert envlab_json("replay", run["run_id"], "--session", "leg2")["differences"] == []


def test_each_checks_its_options_before_the_run_starts(task, home):
    relay = ["run", task, "--protocol", "relay", "--agent"]
    assert "needs a number" in refusal(*relay, "counting:many")
    assert "cannot support --explore first" in refusal(*relay, "counting:1", "--explore", "first")
    assert "no option 'leg'. Did you mean 'legs'?" in refusal(*relay, "counting:1", "-P", "leg", 1)
    assert "-P legs: it must be greater" in refusal(*relay, "counting:1", "-P", "legs", 0)
    assert "Did you mean 'relay'?" in refusal("run", task, "--protocol", "rely")
    assert not home.exists()


def test_a_run_whose_protocol_is_no_longer_installed_opens_but_cannot_go_on(task, package):
    run = envlab_json("run", task, "--agent", "cmd:sleep 60", "--protocol", "relay", "--time", 4)
    shutil.rmtree(package)
    assert query("SELECT status, protocol FROM runs") == [("out_of_time", "relay")]
    assert "no protocol 'relay'" in refusal("resume", run["run_id"], "--extra-time", "1m")


def test_an_agent_without_capabilities_still_works(task):
    agent = "loose:echo 41 > answer.json; lab submit"
    run = envlab_json(
        "run", task, "--agent", agent, "--rounds", 1, "--approaches", 1, "--explore", "first"
    )
    assert (run["status"], run["best_score"]) == ("finished", 1)
    assert query("SELECT session FROM sessions") == [("r1-a1",)]  # It reads no prompts.
