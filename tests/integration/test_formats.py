"""A task in each of the other tools' formats, written for these tests, from end to end."""

import json
import math

import pytest

import envkernel
from container_tasks import harbor, sforge, verdicts
from envkernel import BadInput
from envkernel.grading.catalog import find_task
from judge import Invalid
from judge.formats.judges.rescale import rescale
from judge.formats.judges.sforge import Evaluator
from support import envlab, printed, query, write

EUREKA = """
    import json, pathlib

    def is_better(new, old):
        return {}

    def grade_submission(submission_path, context):
        x = json.load(open(submission_path)).get("x")
        if x is None:
            return {{"score": 0.0, "valid": False, "error": "x is missing"}}
        target = int((pathlib.Path(__file__).parent / "target.txt").read_text())
        score = float("nan") if x == "nan" else abs(x - target)
        return {{"score": score, "message": "distance", "public_metrics": {{"x": x, "note": "n"}}}}
"""
EVOLVE = """
    import runpy
    from openevolve.evaluation_result import EvaluationResult

    def evaluate_stage1(path):
        try:
            return {"combined_score": runpy.run_path(path)["x"]}
        except Exception as error:
            return {"combined_score": 0.0, "error": repr(error)}

    def evaluate_stage2(path):
        return EvaluationResult({"combined_score": 10 * runpy.run_path(path)["x"]}, {"n": "two"})
"""


def eureka(folder, better="new < old"):
    write(folder / "INSTRUCTION.md", "Find x. Run /workspace/eval/eureka_submit.py.")
    write(folder / "SUBMISSION_FORMAT.md", "An object with x.")
    write(folder / "initial.py", "x = 0")
    write(folder / "hidden_eval_dir/evaluate.py", EUREKA.format(better))
    write(folder / "hidden_eval_dir/target.txt", "42")
    return folder


def test_eurekagent(tmp_path):
    answers = ["{}", '{"x": "nan"}', '{"x": 45}', '{"x": 40}']
    script = "; ".join(f"echo '{each}' > submission.json; lab submit" for each in answers)
    run = envkernel.run(eureka(tmp_path / "e"), agent=f"cmd:ls; cat task.md; {script}")
    assert verdicts(run)[:4] == [("invalid", None), ("error", None), ("valid", 3), ("valid", 2)]
    assert (run.best_score, run.summary()["direction"]) == (2, "minimize")
    assert "initial.py" in printed(run.path)
    assert "run `lab submit`" in printed(run.path)
    assert not run.regrade().task_changed


def test_openevolve(tmp_path):
    task = tmp_path / "o"
    write(task / "evaluator.py", EVOLVE)
    write(task / "initial_program.py", "x = 0.25")
    write(task / "config.yaml", "max_iterations: 5\nprompt:\n  system_message: Raise x.")
    programs = ["x = 1/0", "x = 0.5"]
    script = "; ".join(f"echo '{each}' > initial_program.py; lab submit" for each in programs)
    done = envlab("run", task, "--agent", f"cmd:cat task.md; lab submit; {script}")
    run = envkernel.open_run()
    assert verdicts(run)[:3] == [("valid", 0.25), ("invalid", None), ("valid", 5)]
    assert "Raise x." in printed(run.path)
    assert "isolation: submitted code runs beside the hidden files" in done.stdout
    assert query("SELECT waives[1] FROM leaderboard") == [("isolation",)]


@pytest.mark.parametrize(
    ("program", "expected"),
    [("x = 1", 3.5), ("x = 1/0", "raised ZeroDivisionError"), ("while True: pass", "limit of 1s")],
)
def test_openevolves_settings_hold(tmp_path, program, expected):
    source = (
        "import runpy\nevaluate = lambda p, k: {'a': k * runpy.run_path(p)['x'], 'b': 0, 'size': 9}"
    )
    write(tmp_path / "o/evaluator.py", source)
    config = {"evaluator": {"timeout": 1, "evaluator_args": {"k": 7}}}
    write(
        tmp_path / "o/config.yaml",
        json.dumps(config | {"database": {"feature_dimensions": ["size"]}}),
    )
    verdict = envkernel.grade(tmp_path / "o", write(tmp_path / "o/initial_program.py", program))
    assert verdict.score == expected or (
        verdict.status == "invalid" and expected in verdict.feedback
    )


@pytest.mark.parametrize(
    ("parser", "text", "score", "rank"),
    [
        (
            "pytest_v",
            "a.py::x PASSED\na.py::y[1 2] FAILED\na.py::z SKIPPED\nb.py::w XFAIL",
            2 / 3,
            [2 / 3, 0],
        ),
        (
            "pytest_v",
            "a.py::x PASSED\n== 1 passed, 3 failed, 2 skipped in 0.1s ==",
            0.25,
            [0.25, 0],
        ),
        ("pytest_v", "collected 4 items\na.py::x PASSED\nSegmentation fault", 0.25, [0.25, 0]),
        ("score_sum", "TOTAL_SCORE 99\nCASE 1 OK score=3\nTOTAL_SCORE 3", 3, [1, 3]),
        ("structured_json", '{"other": 1}\n{"score": -2,\n"pass_rate": 1} and more', -2, [1, -2]),
    ],
)
def test_sforges_parsers(parser, text, score, rank):
    found = Evaluator("", parser, 1, "maximize", "pass_rate_first", None).judge(text)
    assert (found.value, found.rank) == (score, rank)


def test_in_sforge_a_crash_is_never_a_zero():
    judge = Evaluator("", "structured_json", 1, "minimize", "score_first", None).judge
    with pytest.raises(RuntimeError):
        judge("Segmentation fault")
    with pytest.raises(Invalid, match="wrong"):
        judge('{"valid": false, "score": 0, "summary": "wrong"}')
    scaled = {"kind": "min_linear", "baseline": 9, "expert": 1}
    for parser, text in (
        ("structured_json", '{"pass_rate": 0}'),
        ("score_sum", "CASE 1 RE score=0\nTOTAL_SCORE 0"),
    ):
        with pytest.raises(Invalid):
            Evaluator("", parser, 1, "minimize", "pass_rate_first", scaled).judge(text)
    assert math.isnan(rescale({"kind": "linear", "lower": 0, "upper": 1}, math.nan))


@pytest.mark.parametrize(
    ("kind", "raw", "expected"),
    [
        *[("linear", 30, 25), ("min_linear", 55, 50), ("min_linear", -1, 100)],
        *[("min_linear_positive", 0, 0), ("compression_ratio_cropped_guarded", 0.04, 0)],
        *[("compression_ratio_cropped_guarded", 0.05, 100), ("min_inverse_anchor", 8, 25)],
        *[("log_anchor", 2, 25), ("log_min", 1000**0.5, 50), ("log1p_max", 0, 0)],
        *[("log1p_max", 60, 100), ("piecewise_min", 75, 10), ("piecewise_min", 5, 90)],
        *[("piecewise_log_min", 20, 50), ("piecewise_log_min", 1, 100)],
    ],
)
def test_sforges_scales(kind, raw, expected):
    spec = {"lower": 20, "upper": 60, "baseline": 100, "expert": 10, "anchor_raw": 4}
    spec |= {"anchor_score": 50, "rank30": 50, "rank1": 8, "super_anchor": 2}
    assert rescale(spec | {"kind": kind}, raw) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda at: write(at / "notes.txt", "").parent, r"(?s)holds: notes.txt.*Harbor expects"),
        (lambda at: eureka(at, "abs(new - 3) < abs(old - 3)"), "non-monotonic"),
        (lambda at: harbor(at, "[[steps]]"), "'steps.name' is missing"),
        (lambda at: harbor(at, "[[environment.mcp_servers]]"), "mcp_servers"),
        (
            lambda at: write(harbor(at) / "environment/docker-compose.yaml", "").parents[1],
            "Compose",
        ),
        (lambda at: harbor(at, "[submission]\n[judge]"), "'judge.cmd' is missing"),
        (lambda at: sforge(at, game_mode=True), "game_mode"),
        (lambda at: sforge(at, base_image="plane"), "Did you mean 'plain'"),
        (lambda at: write(sforge(at) / "other.json", "{}").parent, "other.json, small.json"),
        (lambda at: write(at / "initial_program.py", "").parent, "evaluator.py is missing"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, make, words):
    with pytest.raises(BadInput, match=words):
        find_task(make(tmp_path / "t"))


def test_a_variable_of_the_host_needs_consent(task, monkeypatch):
    with (task / "envlab.toml").open("a") as manifest:
        manifest.write('[environment]\nvariables = { A = "${MINE}", B = "${ALSO:-none}" }')
    write(
        task / "hidden/evaluate.py",
        "evaluate = lambda s: len(s.run(['printenv', 'A', 'B']).stdout)",
    )
    monkeypatch.setenv("MINE", "abc")
    monkeypatch.setenv("ALSO", "secret words")
    answer = write(task.parent / "answer.json", "1")
    with pytest.raises(BadInput, match="ENVLAB_PASS_ENV=MINE"):
        envkernel.grade(task, answer)
    monkeypatch.setenv("ENVLAB_PASS_ENV", "MINE")
    assert envkernel.grade(task, answer).score == len("abc\nnone\n")


def test_a_secret_seed_is_the_labs_own_and_is_recorded(task, home, tmp_path):
    with (task / "envlab.toml").open("a") as manifest:
        manifest.write("[judge]\nsecret_seed = true")
    write(task / "hidden/evaluate.py", "evaluate = lambda submission: submission.seed")
    run = envkernel.run(task, agent="cmd:echo 1 > answer.json")
    answer = write(tmp_path / "answer.json", "1")
    assert envkernel.grade(task, answer).score == run.final_score
    (home / ".secret").unlink()
    assert envkernel.grade(task, answer).score != run.final_score
    assert not run.regrade().differences
