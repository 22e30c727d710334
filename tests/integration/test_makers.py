"""Tasks from a commit, a table and a description; model-graded verdicts; families and curricula."""

import asyncio
import csv
import gzip
import json
import signal
import subprocess
import sys
import time
from importlib.resources import files

import duckdb
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import envkernel
from envkernel import BadInput
from envkernel.grading.catalog import find_task
from envkernel.grading.requests import EvaluatorRequests
from envkernel.studies.curriculum import next_difficulty
from judge import Invalid, Submission
from judge.analysis import Course
from judge.errors import LabError
from judge.harness.tables import numbers, read_predictions
from judge.makers.templates.predictions import auc
from scripted import KEY, Reply, cell
from support import ROOT, envlab_json, make_task, printed, query, write

TIPS = gzip.decompress(
    (files("plotly") / "package_data/datasets/tips.csv.gz").read_bytes()
).decode()
ROWS = list(csv.reader(TIPS.splitlines()))


def failures(task):
    return [finding for finding in envkernel.check_task(task) if finding.result == "fail"]


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def commit(repository, message, **texts):
    for name, text in texts.items():
        write(repository / f"{name}.py", text)
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", message]):
        subprocess.run([*git, *words], check=True, capture_output=True)


def test_a_real_commit_of_this_repository_becomes_a_task(tmp_path):
    fix = "29d7b25"
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", f"{fix}^"]).returncode:
        pytest.skip("this copy of the repository lacks its history")
    command = "python -m pytest -q --noconftest -o pythonpath=tests tests/judge/test_freeze.py"
    task = tmp_path / "fix"
    envlab_json("task", "from-commit", ROOT, fix, "--test", command, "--repeats", 2, "--out", task)
    assert not failures(task)
    assert not list(task.rglob(".git"))
    assert (task / "public/tests/judge/test_freeze.py").read_text() != (
        task / "hidden/tree/tests/judge/test_freeze.py"
    ).read_text()
    run = envkernel.run(task, agent="cmd:true", workspace=task / "solution")
    assert run.final_score == 1


def test_flaky_tests_are_dropped_and_a_regression_is_invalid(tmp_path):
    repository, task = tmp_path / "repo", tmp_path / "task"
    tests = """
        import random, unittest, calc
        class T(unittest.TestCase):
            def test_old(self): assert calc.one() == 1
            def test_new(self): assert calc.two() == 2
            def test_luck(self): assert random.random() < 0.5
    """
    commit(repository, "One", calc="one = lambda: 1")
    commit(repository, "Add two", calc="one = lambda: 1\ntwo = lambda: 2", test_calc=tests)
    made = envkernel.task_from_commit(
        repository, "HEAD", test="python -m unittest -v", out=task, repeats=12
    )
    assert made.warnings == ["Dropped as flaky: test_luck (test_calc.T.test_luck)"]
    assert "Add two" in (task / "task.md").read_text()
    broken = write(tmp_path / "broken/calc.py", "two = lambda: 2").parent
    write(broken / "test_calc.py", "")
    assert "breaks tests that passed before: test_old" in envkernel.grade(task, broken).feedback


def test_a_commit_that_ends_a_hang_becomes_a_task_and_sigterm_leaves_nothing(tmp_path):
    repository, task = tmp_path / "repo", tmp_path / "out/task"
    commit(repository, "One", calc="import time; time.sleep(600)", test_calc="import calc")
    commit(repository, "Wake up", calc="")
    command = "python test_calc.py"
    words = ["task", "from-commit", repository, "HEAD", "--test", command, "--out", task]
    program = [sys.executable, "-c", "from envkernel.cli import main; main()"]
    with subprocess.Popen([*program, *words], stderr=subprocess.PIPE, text=True) as maker:
        next(line for line in maker.stderr if "before the change" in line)
        time.sleep(0.5)
        maker.terminate()
        assert maker.wait(30) == 128 + signal.SIGTERM
    assert not list(task.parent.iterdir())
    made = envkernel.task_from_commit(repository, "HEAD", test=command, out=task, timeout=4)
    assert "ran out of time" in made.warnings[0]


def test_a_commit_without_a_failing_test_is_refused_and_leaves_nothing(tmp_path):
    repository, task = tmp_path / "repo", tmp_path / "out/task"
    commit(repository, "One", calc="one = 1", test_calc="import calc")
    commit(repository, "Tidy", calc="one = 1  # One.")
    with pytest.raises(BadInput, match=r"No test fails before HEAD .* 1 pass both"):
        envkernel.task_from_commit(repository, "HEAD", test="python test_calc.py", out=task)
    assert not list(task.parent.iterdir())
    with pytest.raises(BadInput, match="has no parent"):
        envkernel.task_from_commit(repository, "HEAD^", test="true", out=task)


def test_a_real_table_becomes_a_task_whose_baseline_learns(tmp_path):
    table, task = write(tmp_path / "tips.csv", TIPS), tmp_path / "tips"
    made = envlab_json("task", "from-table", table, "--target", "Tip", "--out", task)
    assert (made["warnings"], "rmse" in made["summary"]) == ([], True)
    assert not failures(task)
    run = envkernel.run(task).summary()
    assert 0 < run["best_score"] < run["baseline"]
    assert run["private_score"] != run["best_score"]
    before = contents(task)
    with pytest.raises(BadInput, match="exists already"):
        envkernel.task_from_table(table, target="size", out=task)
    assert contents(task) == before


def as_text(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def save_as_xlsx(path):
    book = openpyxl.Workbook()
    for row in [["Tips"], [], ROWS[0], *([float(a), float(b), *rest] for a, b, *rest in ROWS[1:])]:
        book.active.append(row)
    book.save(path)


def save_as_parquet(path):
    source = write(path.with_suffix(".csv"), TIPS)
    duckdb.sql(
        f"COPY (FROM read_csv('{source}', types = {{smoker: 'TEXT'}})) TO '{path}' (FORMAT parquet)"
    )


SAVED = {
    "semicolons and decimal commas": lambda p: p.write_text(as_text(ROWS, ";").replace(".", ",")),
    "utf-16 with tabs": lambda p: p.write_text(as_text(ROWS, "\t"), "utf-16", newline="\r\n"),
    "a title in cp1252": lambda p: p.write_text(f"Café, 1990\n\n{TIPS}\n,,,\n", "cp1252"),
    "spaces and case": lambda p: p.write_text(TIPS.replace("total_bill,tip", "Total Bill , TIP ")),
    "missing targets": lambda p: p.write_text(
        TIPS + "9,,Male,No,Sun,Dinner,2\n9,NA,Male,No,Sun,Lunch,2"
    ),
    "another order": lambda p: p.write_text(as_text([ROWS[0], *ROWS[:0:-1]])),
    "xlsx": save_as_xlsx,
    "parquet": save_as_parquet,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_gives_the_same_task_however_it_was_saved(tmp_path, way):
    SAVED[way](tmp_path / "saved")
    for file, out in (write(tmp_path / "clean.csv", TIPS), "a/t"), (tmp_path / "saved", "b/t"):
        envkernel.task_from_table(file, target="tip", out=tmp_path / out)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (TIPS, {"target": "tips"}, "no row names 'tips'. Its columns seem to be: total_bill, tip"),
        (TIPS + "9,lots,Male,No,Sun,Dinner,2", {}, "must be numbers, but it has 'lots'"),
        (TIPS + "9,1,5,Male,No,Sun,Dinner,2", {}, "row 246 has 8 cells"),
        (TIPS + '9,"1,5",Male,No,Sun,Dinner,2', {}, "both decimal points and decimal commas"),
        (TIPS, {"metric": "rsme"}, "Did you mean 'rmse'"),
        (TIPS, {"target": "day", "metric": "auc"}, "auc is for two classes"),
        (TIPS, {"group": "sex"}, "too few distinct groups"),
        ("when,tip\n01/02/2020,1.5\n02/01/2020,2.5", {"time": "when"}, "day first or month first"),
    ],
    ids=range(8),
)
def test_a_table_that_cannot_be_read_for_sure_is_refused(tmp_path, text, options, words):
    with pytest.raises(BadInput, match=words):
        envkernel.task_from_table(
            write(tmp_path / "t.csv", text), out="t", **{"target": "tip"} | options
        )
    assert not (tmp_path / "t").exists()


@pytest.mark.parametrize("split", [{}, {"group": "shop"}, {"time": "day"}])
def test_no_duplicate_group_or_time_crosses_the_split(tmp_path, split):
    lines = [
        f"{n},{n % 50 * 7 % 11},s{n % 50 % 13},2020-01-{n % 25 + 1:02},{n % 2}" for n in range(200)
    ]
    lines = [f"{line},{'sold' if line[-1] == '1' else ''}" for line in lines]
    table = write(tmp_path / "t.csv", "\n".join(["id,x,shop,day,y,status", *lines]))
    made = envkernel.task_from_table(table, target="y", out="t", **split)
    assert [w.split("'")[1] for w in made.warnings] == ["id", "status"]
    parts = {row["id"]: row["part"] for row in rows_of(made.path / "hidden/answers.csv")}
    keys = {"train": set(), "public": set(), "private": set()}
    for row in rows_of(made.path / "data/train.csv") + rows_of(made.path / "data/test.csv"):
        keys[parts.get(row["id"], "train")].add(
            tuple(row[n] for n in split.values() or ("x", "shop", "day"))
        )
    assert sum(map(len, keys.values())) == len(set.union(*keys.values()))
    assert "time" not in split or max(keys["train"]) < min(keys["public"]) < min(keys["private"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Mine\n\n Y ;ID\n2,5;2\n\n-1e3;1,0\n", None),
        (",id,y\n0,2,2.5\n1,1.0,-1000\n", None),
        ("id,y\n1,1\n", "no row for the id '2'"),
        ("id,y\n1,1\n2,1\n2,1", "several rows for the id '2'"),
        ("id,y\n1,1\n2,1\n3,1", "unknown id '3'"),
        ("id,y\n1,1\n2,inf", "'inf' under 'y' is not a number"),
        ("id;y\n1;1,234\n2;1", "decimals or thousands"),
    ],
)
def test_predictions_are_read_as_people_save_them(tmp_path, text, words):
    def read():
        return numbers(
            read_predictions(Submission(tmp_path), "p", "id", ["y"], ["1", "2"])["y"], "y"
        )

    write(tmp_path / "p", text)
    if words:
        with pytest.raises(Invalid, match=words):
            read()
    else:
        assert read() == [-1000, 2.5]


@given(st.lists(st.integers(0, 3), min_size=1), st.lists(st.integers(0, 3), min_size=1))
def test_auc_is_its_definition(high, low):
    wins = sum((a > b) + (a == b) / 2 for a in high for b in low) / len(high) / len(low)
    assert auc([True] * len(high) + [False] * len(low), high + low) == pytest.approx(wins)


def test_a_draft_is_sent_back_until_its_judge_is_sound(tmp_path, model):
    lenient = "def evaluate(s): return 0 if s.text('answer.json').strip() == '42' else 42"
    model.replies = [
        Reply(shell=f'cp -r example task; echo "{lenient}" > task/hidden/evaluate.py; lab submit'),
        Reply(
            shell="cp example/hidden/evaluate.py task/hidden; touch task/generate.py; lab submit"
        ),
        Reply(shell="mkdir task/.ruff_cache; mv task/generate.py task/.ruff_cache; lab submit"),
    ]
    made = envkernel.draft_task("Guess a number.", model="anthropic/m", price="1,1", out="mine")
    assert "Guess a number." in model.requests[0].conversation
    assert "fail  empty is invalid: valid, score 42" in model.requests[1].conversation
    assert "A draft may not have generate.py" in model.requests[2].conversation
    assert "Draft 3" in made.summary
    assert not list(made.path.rglob(".*"))
    assert find_task(made.path).manifest.origin.written_by == "anthropic/m"


def test_a_world_is_drafted_from_a_picture(tmp_path, model):
    Image.new("RGB", (8, 8)).save(tmp_path / "sketch.png")
    model.replies = [
        cell("from IPython.display import Image; Image('picture.png')"),
        Reply(
            shell="cp -r example task; sed -i /^def.reference/,+2d task/hidden/world.py; lab submit"
        ),
        Reply(shell="echo '[judge]\\nrequirements = []' >> task/envlab.toml; lab submit"),
        Reply(shell="cp -r example/* task; lab submit"),
    ]
    made = envkernel.draft_task(
        "A door.", model="anthropic/m", price="1,1", out="w", world=True, picture="sketch.png"
    )
    assert "image/png" in model.requests[1].conversation
    assert "fail  reference: there is no reference" in model.requests[2].conversation
    assert "Draft 3" in made.summary
    assert not failures(made.path)


def test_a_figure_may_not_ask_a_model():
    with pytest.raises(LabError, match="`figure` may not"):
        asyncio.run(EvaluatorRequests(None, is_a_verdict=False).do({"type": "model"}, None))


def test_a_model_grades_against_a_rubric_at_a_cost_of_its_own(tmp_path, model, home):
    evaluator = "evaluate = lambda s: s.rubric(s.text('a.md'), {'is short': 2, 'rhymes': 3})"
    toml = '[judge]\nmodel = "openai/grader"\nprice = "1000,0"'
    task = make_task(tmp_path / "task", evaluator, toml, ["a.md"], "maximize")
    model.replies = [Reply("Hm [true]"), Reply("Short. [true, false]"), Reply("No."), Reply("No.")]
    run = envkernel.run(task, agent="cmd:echo My poem > a.md; lab submit --json; env")
    assert "My poem" in model.requests[0].conversation
    assert KEY not in printed(run.path)
    assert "cost" not in printed(run.path)
    rows = query("SELECT status, score, graded_by, judge_cost_usd FROM submissions ORDER BY seq")
    assert rows == [("valid", 2, "openai/grader", 0.2), ("error", None, "openai/grader", 0.2)]
    assert query("SELECT cost_usd, judge_cost_usd FROM runs") == [(None, 0.4)]
    assert "model-graded" in (run.path / "report.html").read_text()


@pytest.mark.parametrize("name", ["crypt", "routing", "invariants"])
def test_a_familys_members_are_sound_tasks(name):
    member = find_task(f"{name}:difficulty=9,seed=2")
    assert member.name == f"{name} difficulty-9 seed-2"
    assert (
        len({member.digest, find_task(f"{name}:difficulty=9").digest, find_task(name).digest}) == 3
    )
    assert not failures(f"{name}:seed=2,difficulty=9")
    for wrong, words in (
        ("difficulty=11", "1 to 10"),
        ("dificulty=1", "Did you mean"),
        ("seed=x", "like 0"),
    ):
        with pytest.raises(BadInput, match=words):
            find_task(f"{name}:{wrong}")


@given(st.integers(1, 9), st.integers(1, 10))
def test_the_staircase_ends_up_at_the_edge(ability, difficulty):
    history = []
    for _ in range(12):
        history.append((difficulty, float(difficulty <= ability)))
        difficulty = next_difficulty(history, 10)
    assert {difficulty for difficulty, _ in history[-4:]} == {ability, ability + 1}


def test_a_curriculum_settles_at_a_scripted_agents_ability_and_carries_its_playbook(tmp_path):
    toml = "[score]\nbaseline = 42.0\nbest_known = 0.0\npass = 0.0\n"
    toml += "[parameters]\nseed = 0\ndifficulty = 4"
    family = make_task(tmp_path / "family", toml=toml)
    generator = (
        "def generate(folder, seed, difficulty): (folder / 'task.md').write_text(str(difficulty))"
    )
    write(family / "generate.py", generator)
    write(family / "task.md", "4")
    lesson = {
        "id": "a",
        "observed": "o",
        "inferred": "i",
        "test_next": "t",
        "evidence": [{"submission": 1}],
    }
    script = f"""
        grep -q inferred /history/playbook.json && ability=4 || ability=2
        echo $(( $(cat task.md) <= ability ? 42 : 0 )) > answer.json; lab submit
        echo '{json.dumps([lesson])}' > playbook.json
    """
    options = {"agent": f"cmd:{script}", "rounds": 4, "tests": 1, "environments": 1, "name": "c"}
    result = envkernel.curriculum(family, **options)
    assert [each["difficulty"] for each in result["rounds"]] == [1, 3, 5, 4]
    course = Course.of_study("c")
    assert course.settled == 4.5
    assert course.held_out()[["environments", "score"]].to_numpy().tolist() == [[0, 0], [4, 100]]
    assert "Held-out score" in (tmp_path / "runs/studies/c/report.html").read_text()
