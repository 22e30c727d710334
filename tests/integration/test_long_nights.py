"""What only shows after hours: a store that fills, odd verdicts, and what stages inherit."""

import subprocess

import pytest

import envkernel
from support import (
    WAIT_FOR,
    envlab_json,
    events,
    make_notebook,
    make_task,
    printed,
    query,
    refusal,
    release,
    until,
    write,
)

MB = 2**20


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_the_store_keeps_its_limit_across_a_resume_and_always_takes_a_better_result(tmp_path):
    toml = '[environment]\ndisk = "20MB"'
    task = make_task(tmp_path / "task", toml=toml, submit=["answer.json", "weights"])
    script = """
        for n in $(cat answers); do
            head -c 3M /dev/urandom > weights; echo $n > answer.json; lab submit || exit 1
        done
        seq 29 42 > answers; test -e again || { touch again; exit 1; }
    """
    write(task / "public/answers", "40 " + "1 " * 12)
    run = envkernel.run(task, agent=f"cmd:{script}")
    assert envkernel.best(run, "first")["score"] == 2
    assert (run.resume().wait().status, run.best_score) == ("finished", 0)
    assert [each["status"] for each in run.submissions] == ["valid"] * 29
    assert size_of(run.path / "store") < 24 * MB
    assert size_of(run.path / "history.git") < MB
    assert "older ones lose their files" in events(run.path, "notice")[0]["text"]

    envkernel.best(run, "best")
    assert (tmp_path / "best/weights").stat().st_size == 3 * MB
    assert run.regrade().differences == []
    git = ["git", "-C", run.path / "history.git", "show", "best:weights.left-out-of-git"]
    assert "3MB is too large for git" in subprocess.check_output(git, text=True)


def test_neither_snapshots_nor_earlier_ends_pin_the_files_of_old_submissions(tmp_path):
    toml = '[environment]\ndisk = "8MB"'
    task = make_task(tmp_path / "task", toml=toml, submit=["answer.json", "weights"])
    new = "head -c 2M /dev/urandom > new; mv new weights"
    agent = (
        f"cmd:echo 1 > answer.json; for n in 1 2 3; do {new}; sleep 1.1; lab submit; done; {new}"
    )
    run = envkernel.run(task, agent=f"{agent}; exit 1", snapshot_every=1)
    for _ in range(4):
        run.resume().wait()
    assert size_of(run.path / "store") < 22 * MB  # Of 40 MB, with 8 and one more for each kind.
    assert {each["status"] for each in run.submissions if each["source"] != "snapshot"} == {"valid"}


def test_a_damaged_store_file_is_mended_by_the_same_bytes(task):
    agent = f"cmd:echo 41 > answer.json; lab submit; {WAIT_FOR.format('go')}; lab submit"
    run = envkernel.start(task, agent=agent)
    until(lambda: run.submissions)
    for path in (run.path / "store").iterdir():
        path.write_bytes(b"")
    release(run, "go")
    assert [each["score"] for each in run.wait().submissions] == [1, 1, 1]


def returning(tmp_path, score):
    evaluator = f"from judge import Score\ndef evaluate(submission): return {score}"
    return make_task(tmp_path / "task", evaluator), write(tmp_path / "answer.json", "1")


def test_a_metric_that_is_not_finite_is_left_out_with_a_note(tmp_path):
    verdict = envkernel.grade(*returning(tmp_path, "Score(3, '', {'a': 1, 'b': float('nan')})"))
    assert (verdict.status, verdict.score, verdict.metrics) == ("valid", 3, {"a": 1})
    assert "left out: 'b'" in verdict.detail


@pytest.mark.parametrize(
    ("score", "words"),
    [
        ("Score(3, '', dict.fromkeys(range(1001), 1))", "may have 1,000 metrics"),
        ("Score(3, '', {'x' * 44_000_000: 1})", "over 200 characters"),
        ("Score(3, rank=[1] * 101)", "may have 100 numbers"),
    ],
)
def test_an_endless_score_is_refused_at_a_stated_limit(tmp_path, score, words):
    verdict = envkernel.grade(*returning(tmp_path, score))
    assert (verdict.status, words in verdict.detail) == ("error", True)


def test_a_run_that_already_has_huge_metrics_hides_no_other(task):
    run = envkernel.run(task, agent="cmd:echo 1 > answer.json")
    ledger = run.path / "events.jsonl"
    huge = '"metrics":{"' + "x" * 44_000_000 + '":1}'
    ledger.write_text(ledger.read_text().replace('"metrics": {}', huge))
    assert ledger.stat().st_size > 44_000_000
    assert [each["final_score"] for each in envlab_json("runs")] == [41]


@pytest.mark.parametrize(
    ("evaluator", "words"),
    [
        ("def evaluate(:", "SyntaxError"),
        ("import nothing_of_this_name", "No module named 'nothing_of_this_name'"),
        ("def evalute(submission): return 1", "must define a function evaluate"),
        ("import os; os._exit(3)", "exited with status 3, while it was being imported"),
    ],
)
def test_an_evaluator_that_cannot_be_imported_starts_nothing(tmp_path, home, evaluator, words):
    said = refusal("run", make_task(tmp_path / "task", evaluator), "--agent", "cmd:true")
    assert (words in said, "envlab task check" in said, home.exists()) == (True, True, False)


def test_nothing_works_after_the_clock_of_a_submission_has_stopped(backend, tmp_path):
    evaluator = """
        from judge import Score

        def evaluate(submission):
            ran = submission.run(["sh", "answer.json"], read=["early", "late"])
            return Score(ran.seconds, " ".join(ran.files))
    """
    script = write(tmp_path / "script", "touch early; setsid sh -c 'sleep 0.1; touch late' &")
    assert envkernel.grade(make_task(tmp_path / "task", evaluator), script).feedback == "early"


def test_a_task_that_sets_the_search_paths_still_has_lab(backend, tmp_path):
    toml = '[environment.variables]\nPATH = "/opt/mine:/bin"\nPYTHONPATH = "/opt/mine"'
    task = make_task(tmp_path / "task", toml=toml)
    notebook = make_notebook(tmp_path / "a.ipynb", "!echo $PATH; echo 42 > answer.json; lab submit")
    run = envkernel.run(task, agent=notebook)
    assert (run.best_score, printed(run.path).startswith("/opt/mine:/bin:")) == (0, True)


def test_a_stage_inherits_links_and_none_is_followed(task, tmp_path):
    outside = write(tmp_path / "outside/file", "untouched")
    script = f"""
        if [ $ENVLAB_STAGE = prepare ]; then
            python -m venv --without-pip venv; ln -s {outside.parent} out; mkfifo pipe
            rm task.md stage.md; ln -s {outside} task.md; ln -s {outside} stage.md
            echo Ready. > summary.md
        elif [ $ENVLAB_STAGE = implement ]; then
            venv/bin/python -c 'print(42)' > answer.json; readlink out; cat task.md
        fi
    """
    run = envkernel.run(task, agent=f"cmd:{script}", rounds=1, approaches=1)
    assert printed(run.path, "r1-a1") == f"{outside.parent}\nGuess the number.\n"
    assert (run.final_score, outside.read_text()) == (0, "untouched")
    assert events(run.path, "notice")[0]["text"].endswith("not copied in: pipe")
    assert query("SELECT status FROM sessions WHERE session = 'r1-a1'") == [("finished",)]
