"""One more entry in the table of options is all that a new option needs."""

import subprocess
import sys

import pytest

from support import envlab, envlab_json, events, make_task, refusal, write

ENTRY = """
    from envkernel.host.options import OPTIONS, Option

    OPTIONS["lucky_number"] = Option("lucky_number", "N", "What to guess.", "integer")
"""
AGENT = """
    from envkernel.agents.base import Capabilities

    class Lucky:
        capabilities = Capabilities(reads_prompts=False)

        def __init__(self, argument, options):
            number = options.run["lucky_number"]
            self._code = f"!echo {number} > answer.json; lab submit; {argument}"

        async def work(self, session):
            await session.cells.run(self._code, 600, 1000)
"""
FAMILY = "[score]\nbaseline = 42\nbest_known = 0\npass = 0\n[parameters]\nseed = 0\ndifficulty = 1"


@pytest.fixture(autouse=True)
def entry(tmp_path, monkeypatch):
    """Every Python that the test starts has the entry, and an agent that reads it."""
    site = write(tmp_path / "site/lucky.py", AGENT).parent
    write(site / "lucky-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: lucky\nVersion: 1\n")
    write(site / "lucky-1.dist-info/entry_points.txt", "[envlab.agents]\nlucky = lucky:Lucky\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    return write(site / "sitecustomize.py", ENTRY)


def test_it_is_a_flag_and_lasts_through_a_resume_and_a_replay(task, entry):
    assert "What to guess." in envlab("run", "--help").stdout
    options = ["--agent", "lucky:test -e once || { touch once; sleep 600; }", "--time", 10]
    run = envlab_json("run", task, *options, "--lucky-number", 40)
    assert (run["status"], run["params"]["lucky_number"]) == ("out_of_time", 40)

    entry.rename(aside := entry.with_suffix(".txt"))
    assert "'lucky_number' is from a newer" in refusal("resume", "last", "--extra-time", "1m")
    aside.rename(entry)

    assert envlab_json("resume", "last", "--extra-time", "1m")["status"] == "finished"
    assert [each["score"] for each in envlab_json("show")["submissions"]] == [2, 2, 2, 2]
    replay = envlab_json("replay", "last")
    assert events(replay["path"])[0]["extra_options"] == {"lucky_number": 40}


def test_it_is_an_argument_in_python(task, tmp_path):
    script = f"""
        import envkernel, inspect
        assert "lucky_number" in inspect.signature(envkernel.run).parameters
        print(envkernel.run({str(task)!r}, agent="lucky:", lucky_number=41).best_score)
    """
    python = [sys.executable, write(tmp_path / "start.py", script)]
    assert subprocess.check_output(python, text=True) == "1.0\n"


def test_it_is_a_key_of_studies_and_a_flag_of_curricula(tmp_path):
    family = make_task(tmp_path / "family", toml=FAMILY)
    write(family / "generate.py", "def generate(folder, seed, difficulty): pass")
    grid = '[grid]\nlucky_number = [39, 42]\n[[arms]]\nlabel = "a"\nagent = "lucky:"'
    envlab("study", write(tmp_path / "s.toml", f'tasks = ["family"]\n{grid}'), "--jobs", 2)
    course = ["--rounds", 1, "--tests", 0, "--agent", "lucky:", "--lucky-number", 42]
    assert envlab_json("curriculum", family, *course)["rounds"] == [{"difficulty": 1, "success": 1}]
    scores = {run["condition"]: run["best_score"] for run in envlab_json("runs")}
    assert scores == {"a, lucky_number=39": 3, "a, lucky_number=42": 0, "practice": 0}
