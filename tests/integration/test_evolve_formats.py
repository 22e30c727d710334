"""OpenEvolve's and ShinkaEvolve's tasks, written for these tests, in real judge sandboxes."""

import pytest

import envkernel
from support import printed, refusal, write

TOTAL = """
    import runpy

    def evaluate(path):
        try:
            return {"combined_score": float(runpy.run_path(path)["total"])}
        except Exception as error:
            return {"combined_score": 0.0, "error": str(error)}
"""
COMPILES = """
    import subprocess

    def evaluate(path):
        try:
            subprocess.run(["no-such-compiler", path])
        except OSError as error:
            return {}
"""
SHINKA = """
    import argparse, json, runpy, sys

    parser = argparse.ArgumentParser()
    for name in "program_path", "results_dir", "factor":
        parser.add_argument(f"--{name}")
    given = parser.parse_args()
    print("the answer is 31337", file=sys.stderr)
    total = runpy.run_path(given.program_path)["total"]
    outcome = {"correct": total >= 0, "error": None if total >= 0 else "it is negative"}
    metrics = {
        "combined_score": total * int(given.factor),
        "public": {"total": total, "mood": "fine"},
        "private": {"answer": 31337},
        "text_feedback": "Aim higher.",
    }
    for name, data in ("correct", outcome), ("metrics", metrics):
        with open(f"{given.results_dir}/{name}.json", "w") as file:
            json.dump(data, file)
"""
CRASHES = [
    ("import os; os._exit(0)", "exited with status 0"),
    ("import ctypes; ctypes.string_at(0)", "crashed (Segmentation fault)"),
    ("total = 10 ** 10 ** 10", "time limit of 1s"),
]


def openevolve(folder, evaluator=TOTAL, settings="timeout: 60"):
    write(folder / "evaluator.py", evaluator)
    write(folder / "initial_program.py", "total = 6")
    config = f"prompt: {{system_message: Raise it.}}\nevaluator: {{{settings}}}"
    write(folder / "config.yaml", config)
    return folder


def shinka(folder, evaluator=SHINKA, time="00:01:00"):
    write(folder / "evaluate.py", evaluator)
    write(folder / "initial.py", "total = 6")
    job = f"LocalJobConfig(time={time!r}, extra_cmd_args={{'factor': 2}})"
    write(folder / "run_evo.py", f"task_sys_msg = 'Raise it.'\n{job}")
    return folder


def grade(task, program):
    return envkernel.grade(task, write(task.parent / "program", program))


def limit_for(words):
    """Only the test of the limit has one that a busy machine could reach."""
    return 1 if "limit" in words else 59


@pytest.mark.parametrize(("program", "words"), [*CRASHES, ("exit(1)", "raised SystemExit")])
def test_in_openevolve_a_program_that_ends_the_evaluator_is_invalid(tmp_path, program, words):
    settings = f"timeout: {limit_for(words)}, cascade_evaluation: false"
    verdict = grade(openevolve(tmp_path / "t", settings=settings), program)
    assert verdict.status == "invalid"
    assert words in verdict.feedback


def test_a_crash_is_seen_while_a_child_of_the_program_lives_on(tmp_path):
    program = "import os, time\ntime.sleep(100) if os.fork() == 0 else os._exit(3)"
    assert "status 3" in grade(openevolve(tmp_path / "t"), program).feedback


@pytest.mark.parametrize(
    ("evaluator", "words"),
    [
        ("evaluate = lambda path: {}['cases']", "KeyError: 'cases'"),
        ("evaluate = lambda path: exit('no data')", "SystemExit: no data"),
    ],
)
def test_an_evaluators_own_failure_is_an_error(tmp_path, evaluator, words):
    verdict = grade(openevolve(tmp_path / "t", evaluator), "total = 1")
    assert verdict.status == "error"
    assert words in verdict.detail


def test_a_mean_of_metrics_comes_with_a_warning_that_names_them(tmp_path):
    task = openevolve(tmp_path / "t", "evaluate = lambda path: dict(accuracy=1, seconds=3)")
    verdict = grade(task, "total = 1")
    assert verdict.score == 2
    assert "the mean of accuracy, seconds" in verdict.feedback


def test_openevolves_own_packages_are_there(tmp_path):
    task = openevolve(tmp_path / "t")
    write(task / "requirements.txt", "numpy")
    assert grade(task, "import tqdm, yaml\ntotal = 6").score == 6


@pytest.mark.parametrize(
    ("evaluator", "words"),
    [
        (
            COMPILES.format("{'error': str(error)}"),
            "runs no-such-compiler, which the sandbox lacks",
        ),
        ("import no_such_module", "imports no_such_module, which the sandbox lacks"),
        ("import requests\nevaluate = lambda path: {'error': 'offline'}", "has no network"),
    ],
    ids=["program", "module", "network"],
)
def test_what_the_judge_lacks_is_said_before_the_run_starts(tmp_path, home, evaluator, words):
    message = refusal("run", openevolve(tmp_path / "t", evaluator), "--agent", "cmd:true")
    assert words in message
    assert not list(home.glob("*/events.jsonl"))


def test_an_evaluator_that_does_without_a_missing_program_still_grades(tmp_path):
    task = openevolve(tmp_path / "t", COMPILES.format("{'combined_score': len(open(path).read())}"))
    assert grade(task, "total = 1000").score == len("total = 1000")


def test_each_file_in_configs_is_a_problem_that_the_evaluator_can_tell(tmp_path):
    task = tmp_path / "laws"
    evaluator = "evaluate = lambda path: {'combined_score': len(path.split('/')[-2])}"
    write(task / "evaluator.py", evaluator)
    program = write(task / "init_program.py", "x = 1")
    for name in "a", "bcd":
        write(task / f"configs/{name}.yaml", "")
    assert envkernel.grade(task, program).score == 1
    assert envkernel.grade(task / "configs/bcd.yaml", program).score == 3


def test_a_shinka_run_never_shows_what_is_private(tmp_path):
    programs = ["total = 6", "total = -1", "total = 1 / 0", "total = 7"]
    script = "; ".join(f"echo '{each}' > initial.py; lab submit" for each in programs)
    run = envkernel.run(shinka(tmp_path / "t"), agent=f"cmd:ls; cat task.md; {script}")
    shown = printed(run.path)
    assert run.best_score == 14
    for words in "Raise it.", "Aim higher.", "mood: fine", "is negative", "ZeroDivisionError":
        assert words in shown
    assert "evaluate.py" not in shown
    assert "31337" not in shown
    assert "31337" not in (run.path / "events.jsonl").read_text()


@pytest.mark.parametrize(("program", "words"), [*CRASHES, ("exit(1)", "exited with status 1")])
def test_in_shinka_a_program_that_ends_the_evaluator_is_invalid(tmp_path, program, words):
    verdict = grade(shinka(tmp_path / "t", time=f"00:00:{limit_for(words)}"), program)
    assert verdict.status == "invalid"
    assert words in verdict.feedback


@pytest.mark.parametrize(
    ("evaluator", "words"),
    [
        ("open('cases.json')", "FileNotFoundError"),
        (SHINKA.replace("combined_score", "score"), "must have a finite combined_score"),
        ("from shinka.llm import LLMClient", "asks a model through shinka.llm"),
    ],
    ids=["raises", "no score", "model"],
)
def test_a_shinka_evaluator_that_can_grade_nothing_is_an_error(tmp_path, evaluator, words):
    verdict = grade(shinka(tmp_path / "t", evaluator), "total = 1")
    assert verdict.status == "error"
    assert words in verdict.detail


def test_an_openevolve_evaluator_may_be_a_coroutine(tmp_path):
    task = openevolve(tmp_path / "t", "async def evaluate(path):\n    return {'score': 4}")
    assert grade(task, "total = 1").score == 4
