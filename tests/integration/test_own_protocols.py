"""`--protocol`, with a bundled name and with the user's own notebook."""

import json
import re
import shutil

import pytest

import envkernel
from envkernel import BadInput
from support import (
    ROOT,
    envlab_json,
    events,
    make_notebook,
    make_task,
    printed,
    query,
    refusal,
    until,
    write,
)

EXAMPLE = ROOT / "examples/protocols/best-of.ipynb"
PARAMETERS = "agent = 'baseline'\nseed = 0\nparams = {}"
IMPORTS = "from envkernel.protocols import run_session, run_stage"
GUESSER = """cmd:test -e answer.json && cat stage.md &&
    echo $(($(cat answer.json) + 1)) > answer.json ||
    echo $((30 + ENVLAB_SEED)) > answer.json; lab submit >/dev/null"""


def protocol(path, *cells, parameters=PARAMETERS):
    return make_notebook(path, IMPORTS, *cells, parameters=parameters)


def test_the_manuals_example_polishes_the_best_of_its_attempts(task):
    shown = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/protocols.md").read_text())[1]
    for cell in json.loads(EXAMPLE.read_text())["cells"][1:]:
        assert "".join(cell["source"]) in shown
    run = envlab_json("run", task, "--agent", GUESSER, "--protocol", EXAMPLE, "-P", "attempts", 2)
    assert (run["status"], run["protocol"], run["best_score"]) == ("finished", "best-of.ipynb", 9)
    assert query("SELECT session, builds_on, score, place FROM sessions ORDER BY place") == [
        ("polish", "try-2", 9, 1),
        ("try-2", None, 10, 2),
        ("try-1", None, 11, 3),
    ]
    assert printed(run["path"], "polish").startswith("The best of 2 attempts")
    assert (run["params"]["protocol"], run["params"]["attempts"]) == ("best-of.ipynb", 2)
    folder = envkernel.open_run().path
    assert "attempts = 2" in (folder / "run.ipynb").read_text()
    assert "best overall" in (folder / "report.html").read_text()
    assert (folder / "supervisor.log").read_text() == ""
    assert envkernel.open_run().replay("polish")["differences"] == []


@pytest.mark.parametrize("change", ["edited", "deleted"])
def test_a_resume_uses_the_notebook_that_the_run_began_with(task, tmp_path, monkeypatch, change):
    pause = "test -e paused || { touch paused; sleep 600; }"
    cells = (
        "run_session('first', 'cmd:echo 30 > answer.json; lab submit', seed, params)",
        "run_session('second', f'cmd:{pause}; echo {guess} > answer.json', seed, params)",
        "run_session('third', 'cmd:' + open('command.txt').read(), seed, params)",
    )
    write(tmp_path / "command.txt", "echo from a file")
    own = f"{PARAMETERS}\nguess = 0\npause = {pause!r}"
    file = protocol(tmp_path / "mine {1}.ipynb", *cells, parameters=own)
    options = {"protocol": file.name, "protocol_params": {"guess": 41}}
    run = envkernel.start(task, agent="cmd:true", **options)
    until((run.path / "sessions/second/workspace/paused").exists)
    run.stop()
    if change == "edited":
        protocol(file, "raise SystemError")
    else:
        file.unlink()
    monkeypatch.chdir("/")
    assert (run.resume().wait().status, run.final_score) == ("finished", 1)
    started = [event["session"] for event in events(run.path, "session_started")]
    assert started == ["first", "second", "second", "third"]
    assert printed(run.path, "third") == "from a file\n"


def test_a_copy_of_a_bundled_notebook_works_as_the_original(task, tmp_path):
    shutil.copy(ROOT / "notebooks/protocols/rounds.ipynb", tmp_path / "copy.ipynb")
    ideas = json.dumps([{"title": "a", "hypothesis": "b"}])
    agent = f"cmd:echo 1 | tee summary.md answer.json; echo '{ideas}' > proposals.json; ls /history"
    run = envkernel.run(task, agent=agent, protocol="copy.ipynb", rounds=1)
    assert run.status == "finished"
    assert query("SELECT stage, title FROM sessions ORDER BY round, stage DESC") == [
        ("prepare", None),
        ("propose", None),
        ("implement", "a"),
    ]
    assert "summary.md" in printed(run.path, "r1-a1")


def test_a_bundled_protocol_can_be_named(tmp_path):
    run = envkernel.start(envkernel.new_task(tmp_path / "new"), protocol="rounds").stop()
    started = events(run.path)[0]
    assert (started["protocol"], started["options"]) == ("rounds", {"rounds": 5, "approaches": 3})
    assert started["protocol_digest"] is None


def test_a_study_crosses_protocols_and_a_new_version_is_new_runs(tmp_path):
    make_task(tmp_path / "study/task", toml="[score]\nbaseline = 42\nbest_known = 0")
    cell = "run_session('only', f'cmd:echo {guess} > answer.json; lab submit', seed, params)"
    file = protocol(tmp_path / "study/mine.ipynb", cell, parameters=f"{PARAMETERS}\nguess = 0")
    study = write(
        tmp_path / "study/s.toml",
        """
        tasks = ["task"]
        agent = "cmd:echo 30 > answer.json; lab submit"
        [[arms]]
        label = "solo"
        [[arms]]
        label = "mine"
        protocol = "mine.ipynb"
        protocol_params = { guess = 40 }
        """,
    )
    assert envkernel.study(study, jobs=2)["status"] == "finished"
    assert query("SELECT arm, best_score FROM runs ORDER BY arm") == [("mine", 2), ("solo", 12)]
    protocol(file, cell, "print('changed')", parameters=f"{PARAMETERS}\nguess = 0")
    assert envkernel.study(study, dry_run=True)["to_do"] == 1


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("1 / 0", "The protocol failed: cell 3 raised ZeroDivisionError"),
        ("run_session('../up', agent, seed, params)", "'../up' cannot name a session"),
        ("run_session('a', agent, -1, params)", "The seed must be a whole number"),
        ("run_session('a', None, seed, params)", "takes its agent as text"),
        ("run_session('a', agent, seed, {'x': object()})", "must be JSON values"),
        ("run_stage('a', agent, seed, params, time='soon')", "'soon' is not a duration"),
        ("run_stage('a', agent, seed, params, time=9, round='x')", 'stage["round"]: it must be'),
        (
            "run_stage('a', agent, seed, params, time=9, builds_on='..')",
            "no session '..' has ended",
        ),
    ],
)
def test_a_mistake_in_a_cell_fails_the_run_with_its_cause(task, tmp_path, cell, reason):
    run = envkernel.run(task, agent="cmd:true", protocol=protocol(tmp_path / "p.ipynb", cell))
    assert (run.status, reason in run.summary()["reason"]) == ("failed", True), run.summary()
    assert (run.path / "supervisor.log").read_text() == ""


def test_a_protocol_never_sees_the_key(task, tmp_path, model):
    cell = "import os; assert 'OPENAI_API_KEY' not in os.environ"
    file = protocol(tmp_path / "p.ipynb", cell, "run_session('a', 'cmd:true', seed, params)")
    assert envkernel.run(task, model="openai/m", protocol=file).status == "finished"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("absent.ipynb", "absent.ipynb: No such file or directory"),
        ("script.py", "script.py is not a notebook: it is not valid JSON"),
        ("other.ipynb", "other.ipynb is not a notebook: the key 'nbformat' is missing"),
        ("folder.ipynb", "folder.ipynb: Is a directory"),
        ("bare.ipynb", "bare.ipynb has no parameters cell"),
        ("round", "There is no protocol 'round'. Did you mean 'rounds'?"),
        ("mine.ipynb -P atempts 2", "no option 'atempts'. Did you mean 'attempts'?"),
        ("mine.ipynb -P attempts", "-P takes two words"),
        ("mine.ipynb --rounds 2", "The protocol 'mine.ipynb' cannot be used with --rounds"),
        ("solo -P attempts 2", "The protocol 'solo' has no options"),
        ("roles", "is for a world with several roles"),
    ],
)
def test_bad_input_is_refused_before_the_clock_starts(task, tmp_path, home, words, cause):
    write(tmp_path / "script.py", "print(1)")
    write(tmp_path / "other.ipynb", "{}")
    (tmp_path / "folder.ipynb").mkdir()
    make_notebook(tmp_path / "bare.ipynb", PARAMETERS)
    protocol(tmp_path / "mine.ipynb", parameters=f"{PARAMETERS}\nattempts = 3")
    assert cause in refusal("run", task, "--agent", "cmd:true", "--protocol", *words.split())
    assert not home.exists()


def test_parameters_of_a_protocol_need_one_that_has_them(task):
    with pytest.raises(BadInput, match="The protocol 'solo' has no options, so 'attempts'"):
        envkernel.start(task, agent="cmd:true", protocol_params={"attempts": 2})


def test_a_copy_has_its_options_checked_and_settled_as_the_originals(task, tmp_path):
    for name in "practice", "rounds":
        shutil.copy(ROOT / f"notebooks/protocols/{name}.ipynb", tmp_path / f"my-{name}.ipynb")
    run = ["run", task, "--agent", "cmd:true", "--protocol"]
    assert "nothing.json" in refusal(
        *run, "my-practice.ipynb", "--practice", 1, "--playbook", "nothing.json"
    )
    assert "--rounds" in refusal(*run, "my-rounds.ipynb", "--rounds", 0)
    assert "cannot be used with --practice" in refusal(*run, "my-rounds.ipynb", "--practice", 2)
    options = {"agent": "cmd:true", "practice": 1, "time": 30}
    copy = envkernel.start(task, protocol="my-practice.ipynb", **options).stop()
    original = envkernel.start(task, **options).stop()
    assert events(copy.path)[0]["options"] == events(original.path)[0]["options"]


def test_a_stage_that_gets_no_time_leaves_the_run_out_of_time(task, tmp_path):
    late = "import time; time.sleep(time_left() + 0.2); run_stage('b', agent, 0, {}, time=0.0)"
    first = "from envkernel.protocols import time_left; run_stage('a', agent, 0, {}, time=9)"
    file = protocol(tmp_path / "late.ipynb", first, late)
    assert envkernel.run(task, agent="cmd:true", protocol=file, time=10).status == "out_of_time"


def test_only_agent_seed_and_params_are_taken_from_a_notebook_of_ones_own(task, tmp_path):
    names = f"{PARAMETERS}\nworld = 'flat'\nwidth, depth = 2, 3\noptions = 7"
    check = "assert (world, width, depth, options) == ('flat', 1, 3, 7)"
    file = protocol(tmp_path / "names.ipynb", check, parameters=names)
    run = envkernel.run(task, agent="cmd:true", protocol=file, protocol_params={"width": 1})
    assert run.status == "finished"
