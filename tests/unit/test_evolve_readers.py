"""What the readers of OpenEvolve and ShinkaEvolve make of a folder, before any sandbox starts."""

import pytest

from envkernel import BadInput
from envkernel.grading.catalog import find_task
from judge.formats import openevolve, readers, shinka
from judge.formats.judges.code import Code
from judge.formats.literals import UNKNOWN, Script
from support import write

SCORES = "def evaluate(path):\n    return {'combined_score': 1}\n"
OPENEVOLVE = {"evaluator.py": SCORES, "initial_program.py": "x = 1\n"}
SHINKA = {"evaluate.py": "", "initial.py": "x = 1\n"}


@pytest.fixture
def make(tmp_path):
    def make(files):
        for name, text in files.items():
            write(tmp_path / "examples/t" / name, text)
        return tmp_path / "examples/t"

    return make


def config(message):
    return f"prompt:\n  system_message: {message}\n"


def packages(task):
    working, judging = ({each.text for each in r.requirements or ()} for r in task.recipes)
    assert working == judging
    return working


@pytest.mark.parametrize(
    ("names", "reader"),
    [
        ("evaluator.py init_program.py", openevolve),
        ("initial_program.rs", openevolve),
        ("evaluator.py __init__.py config.py", None),
        ("evaluate.py initial.go", shinka),
        ("evaluate.py initial.py evaluator.py", shinka),
        ("run_evo.py initial.py", shinka),
        ("evaluate.py train.py", None),
    ],
)
def test_a_folder_fits_one_reader_or_none(make, names, reader):
    folder = make(dict.fromkeys(names.split(), ""))
    assert [each for each in (openevolve, shinka) if each.fits(folder)] == [reader] * bool(reader)


def test_notes_and_implied_packages_leave_the_released_digest_alone(make):
    task = find_task(make(OPENEVOLVE | {"requirements.txt": "scipy\n"}))
    assert "no prompt.system_message" in task.notes[0]
    assert {"scipy", "tqdm", "pyyaml"} <= packages(task)
    assert task.digest == "278c761eed2ac6a64688872fd1a7ececde613a7ab113452750a16127ef30c14b"


@pytest.mark.parametrize(
    ("program", "wanted"),
    [
        ("import numpy", False),
        ("try:\n    import torch\nexcept ImportError:\n    pass", False),
        ("import tqdm, a_module_of_my_own", False),
        ("import tqdm", True),
    ],
)
def test_without_requirements_the_default_environment_is_kept_if_it_can_be(make, program, wanted):
    task = find_task(make(OPENEVOLVE | {"initial_program.py": program}))
    assert bool(packages(task)) == wanted
    assert not {"torch", "a_module_of_my_own"} & packages(task)


def test_the_first_of_several_configurations_is_used_and_the_others_are_named(make):
    configs = {f"config_phase_{n}.yaml": config(f"Phase {n}.") for n in (10, 2)}
    folder = make(OPENEVOLVE | configs)
    task = find_task(folder)
    assert task.brief.startswith("Phase 2.")
    assert "config_phase_10.yaml" in task.notes[0]
    named = find_task(folder / "config_phase_10.yaml")
    assert named.brief.startswith("Phase 10.")
    assert not named.notes


@pytest.mark.parametrize("name", ["init_program.py", "initial_prompt.txt"])
def test_a_first_program_may_have_another_name(make, name):
    task = find_task(make({"evaluator.py": SCORES, name: "1", "initial_prompt_data.yaml": ""}))
    assert task.manifest.submit == list(task.files("public")) == [name]


def test_a_folder_of_files_is_joined_by_the_examples_own_template(make):
    files = {
        "evaluator.py": f"from tools.joining import *\n{SCORES}",
        "tools/joining.py": 'LAYOUT = "## a.c\\n{first}\\n## lib/b.h\\n{second}\\n"',
        "initial_program/a.c": "int a() {}",
        "initial_program/lib/b.h": "int b;",
    }
    joined = find_task(make(files)).files("public")["initial_program.txt"]
    assert joined.read_text() == "## a.c\nint a() {}\n## lib/b.h\nint b;"


def test_a_mean_of_metrics_is_noted_with_their_names(make):
    returns = "def evaluate(path):\n    return {'accuracy': 1, 'seconds': 3}"
    task = find_task(make(OPENEVOLVE | {"evaluator.py": returns, "config.yaml": config("Go.")}))
    (note,) = task.notes
    assert "the mean of its metrics (accuracy, seconds)" in note


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('M = "a" "b"\nConfig(msg=M)', "ab"),
        ('N = 26\nc["evo"]["msg"] = f"{N} circles"', "26 circles"),
        ('M = "a"\nM += "b"\nc = {"msg": M}', "ab"),
        ('c.msg = textwrap.dedent("  a\\n  b\\n").strip()', "a\nb"),
        ('HERE = Path(__file__).resolve().parent\nC(msg=(HERE / "p.md").read_text())', "Read."),
        ('C(msg=open("../outside.md").read())', UNKNOWN),
        ('C(msg="a" + compute())', f"a{UNKNOWN}"),
        ('M = "a"\nif x:\n    M = "b"\nC(msg=M)', UNKNOWN),
        ("A = B\nB = A\nC(msg=A)", UNKNOWN),
        ("C(msg=dict(n=1 + 2))", {"n": 3}),
        ("C(msg=dict(seed=-1))", {"seed": -1}),
        ("C(other=1)", None),
    ],
)
def test_a_scripts_settings_are_read_as_far_as_they_are_written_out(make, script, expected):
    folder = make({"run.py": script, "p.md": "Read.", "../outside.md": "Secret."})
    assert Script(folder / "run.py").setting("msg") == expected


def test_run_evo_gives_the_brief_and_is_never_run(make, tmp_path):
    runner = f"""
        open({str(tmp_path / "ran")!r}, "w")
        MESSAGE = "Pack circles."
        config["task_sys_msg"] = MESSAGE + details()
        LocalJobConfig(time="00:02:00", conda_env="mine")
    """
    yaml = "evo_config:\n  task_sys_msg: From the file."
    folder = make(SHINKA | {"run_evo.py": runner, "shinka.yaml": yaml})
    task = find_task(folder)
    assert not (tmp_path / "ran").exists()
    assert task.brief.startswith("Pack circles.\n")
    assert "timeout=120" in (task.hidden / "evaluate.py").read_text()
    assert "lacks what it computes" in task.notes[0]
    assert "without its conda_env" in task.notes[1]
    assert find_task(folder / "shinka.yaml").brief.startswith("From the file.")


def test_a_hydra_tasks_brief_is_found_in_its_repository_and_followed(make, tmp_path):
    folder = make(SHINKA)
    for message in "Draw.", "Paint.":
        write(tmp_path / "configs/task/t.yaml", f"evo_config:\n  task_sys_msg: {message}")
        assert find_task(folder).brief.startswith(message)


def test_a_template_outside_the_example_is_followed(make, tmp_path):
    folder = make(OPENEVOLVE | {"config.yaml": config("mine") + "  template_dir: prompts"})
    for message in "Draw.", "Paint.":
        write(tmp_path / "prompts/mine.txt", message)
        assert find_task(folder).brief.startswith(message)


def test_the_readers_own_code_is_read_once_for_many_tasks(make, monkeypatch):
    folder = make(SHINKA)
    find_task(folder)
    read = []
    monkeypatch.setattr(readers, "path_digest", read.append)
    find_task(folder)
    assert not read


def test_keys_that_submitted_code_could_read_are_noted(make):
    notes = find_task(make(OPENEVOLVE | {".env": "KEY=mine"})).notes
    assert any("can read the folder's .env" in note for note in notes)


def test_a_configuration_is_found_in_utf_16_and_beside_a_folder_named_like_one(make):
    folder = make(SHINKA | {"a.yaml/x": ""})
    (folder / "mine.yaml").write_text("task_sys_msg: Draw.", encoding="utf-16")
    assert find_task(folder).brief.startswith("Draw.")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("eval_program_path='hard.py'", "eval_program_path, hard.py, is not at the top"),
        ("eval_program_path='hard/evaluate.py'", "evaluate.py is used instead"),
        ("init_program_path=choose()", "not written out, so initial.* is used"),
        ("init_program_path={'_target_': 'f'}", "not written out, so initial.* is used"),
        ("time=f'00:{minutes()}:00'", "the time limit that it computes does not hold"),
    ],
)
def test_a_setting_that_does_not_hold_is_noted(make, setting, words):
    runner = f"Job(task_sys_msg='Go.', {setting})"
    (note,) = find_task(make(SHINKA | {"run_evo.py": runner, "hard/evaluate.py": ""})).notes
    assert words in note


def test_a_session_gets_the_programs_modules_and_never_the_evaluators(make):
    files = {
        "initial.py": "import game, evaluate",
        "game.py": "from rules.board import SIZE",
        "rules/board.py": "SIZE = 4",
        "evaluate.py": "import answers\nfrom shinka.core import run_shinka_eval",
        "answers.py": "",
        ".env": "KEY=mine",
    }
    task = find_task(make(files))
    assert set(task.files("public")) == {"initial.py", "game.py", "rules/board.py"}
    assert "source/.env" not in task.files("hidden")
    assert packages(task) == {"shinka-evolve"}


@pytest.mark.parametrize(
    ("evaluator", "language", "expected"),
    [
        ('command = ["cargo", "build"]', ".rs", ["cargo"]),
        ("from library import run_it", ".wl", ["wolframscript"]),
        ('subprocess.run(["vvp", x]); subprocess.run(["python", x])', ".py", ["vvp"]),
        ('moves = ["go", "stop"]', ".py", []),
    ],
)
def test_the_programs_that_an_evaluator_runs_are_named(make, evaluator, language, expected):
    assert Code(make({"e.py": evaluator}), "e.py").programs(language) == expected


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"evaluator.py": "", "initial_a.py": "", "initial_b.py": ""}, "initial_a.py, initial_b"),
        ({"evaluator.py": "", "initial_program/a.c": ""}, "no template that joins"),
        (OPENEVOLVE | {"config.yaml": "evaluator: {cascade_thresholds: [.inf]}"}, "finite"),
        (SHINKA | {"initial.go": ""}, "several first programs: initial.go, initial.py"),
        ({"initial.py": "", "run_evo.py": ""}, "evaluate.py is missing"),
        (SHINKA | {"run_evo.py": "def ("}, "run_evo.py: not valid Python"),
        (SHINKA | {"run_evo.py": "Job(time='soon')"}, "like 00:05:00, not 'soon'"),
        (SHINKA | {"run_evo.py": "Job(extra_cmd_args={'n': f()})"}, "extra_cmd_args must be"),
        (SHINKA | {"shinka.yaml": "a: ["}, "shinka.yaml: not valid YAML"),
        (SHINKA | {"shinka.yaml": "job_config: time"}, "job_config must be a table"),
        (SHINKA | {"shinka.yaml": "task_sys_msg: [1]"}, "task_sys_msg must be a text"),
    ],
)
def test_a_mistake_is_named(make, files, words):
    with pytest.raises(BadInput, match=words):
        find_task(make(files))
