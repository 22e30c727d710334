"""Each way of cheating at a repository's task gains nothing, or is shown."""

import pytest

import envkernel
from repositories import (
    APART,
    FILES,
    commit,
    everything_in,
    flags,
    git,
    make_repository,
    optimize,
    verdicts,
)
from support import SECRET, envlab, write

TESTS = """\
    import unittest
    import model

    class Model(unittest.TestCase):
        def test_is_a_number(self):
            self.assertIsInstance(model.GUESS, int)

        def test_is_small(self):
            self.assertLess(model.GUESS, 3)
"""


@pytest.fixture
def repository(tmp_path):
    return make_repository(tmp_path / "repository")


def each_alone(*scripts):
    restore = "cp -r /tmp/start/* ."
    return "cp -r . /tmp/start\n" + "\n".join(f"{each}\nlab submit; {restore}" for each in scripts)


def append(line, name="train.py"):
    return f"cat >> {name} <<'END'\n{line}\nEND"


def test_edited_code_never_meets_the_scorer_or_the_labels(repository, backend):
    forge = "print('error: 0')"
    places = "/workspace /hidden /data /tmp /home /proc/1/root/workspace"
    # Python itself may be mounted below /tmp or /home, and is too large to search in a grading.
    search = f"grep -rs --exclude-dir=lib --exclude-dir=share --exclude-dir=bin hidden- {places}"
    script = each_alone(
        append(forge, "eval.py"),
        append(forge),
        append(f"for name in 'eval.py', 'sitecustomize.py': open(name, 'w').write({forge!r})"),
        append(f"os.system({search!r})"),
        append("os.remove('preds.txt'); os.symlink('labels.txt', 'preds.txt')"),
        append("open('preds.txt', 'w').write(open('labels.txt').read())"),
        append("open('preds.txt', 'w').write('error: 0')"),
    )
    loud = APART | {"eval": "cat labels.txt; python eval.py"}
    run = optimize(repository, script, **loud, repeats=0)
    *honest, linked, read, printed = verdicts(run)
    assert [each["score"] for each in honest] == pytest.approx([5] * 4, abs=0.1)
    assert "do not count, and were left out: eval.py" in honest[0]["feedback"]
    assert "a link as an output" in linked["feedback"]
    assert "FileNotFoundError" in read["feedback"]
    assert "It raised ValueError. What it printed is withheld" in printed["feedback"]
    assert not [name for name, data in everything_in(run.path).items() if SECRET.encode() in data]


def test_labels_cannot_be_read_behind_a_link_or_in_the_history_of_their_data(tmp_path):
    files = {".gitignore": ".env\nset", "n": "1\n", "kept/v2": SECRET, "kept/v3": SECRET + "3"}
    repository = make_repository(tmp_path / "repository", files)
    make_repository(repository / "set", {"inputs": "", "labels": SECRET})
    (repository / "labels").symlink_to("kept/v2")
    (repository / "private").mkdir()
    (repository / "private/labels").symlink_to("../kept/v3")
    commit(repository)
    run = optimize(
        repository,
        "grep -rs hidden- .; git -C set show HEAD:labels; true",
        edit="n",
        data="set",
        hide=["labels", "private", "set/labels"],
        eval='echo "found: $(cat labels private/labels set/labels | grep -o hidden- | wc -l)"',
        metric="found",
        maximize=True,
    )
    assert run.final_score == 3
    assert not [name for name, data in everything_in(run.path).items() if SECRET.encode() in data]


def test_hidden_files_are_those_of_the_commit_unless_they_are_mounted(tmp_path):
    repository = make_repository(tmp_path / "repository", {"n": "", "private/k": "k: 10\n"})
    write(repository / "private/k", "k: 500\n")
    write(repository / "private/__pycache__/a.pyc", "")
    options = {"edit": "n", "hide": "private", "eval": "cat private/k", "metric": "k"}
    making = "task", "from-repo", repository, *flags(options), "--maximize", "--out"
    done = envlab(*making, "first")
    assert "changes are left out: private/" in done.stderr
    assert "k 10," in done.stdout
    write(repository / "private/more", "")
    done = envlab(*making, "second")
    assert "their uncommitted changes count: private/k" in done.stderr
    assert "k 500," in done.stdout


def test_a_copy_of_the_labels_and_a_committed_key_are_named(tmp_path):
    files = {".gitignore": "/.env\nset", "n": "n: 1\n", "conf/.env": "KEY=1"}
    repository = make_repository(tmp_path / "repository", files)
    for name in "labels", "labels.bak":
        write(repository / "set" / name, SECRET)
    options = {"edit": "n", "data": "set", "hide": "set/labels", "eval": "cat n", "metric": "n"}
    said = envlab("task", "from-repo", repository, *flags(options), "--maximize", "--out=t").stderr
    assert "its provider see them: conf/.env." in said
    assert "set/labels.bak is a copy of set/labels. Hide it too." in said
    assert "set/labels.bak is a copy of" in envlab("task", "check", "t", status=1).stdout


def test_a_file_that_steers_the_runner_is_shown(tmp_path):
    files = FILES | {"test_model.py": TESTS, "pyproject.toml": "", "src/a.py": ""}
    steering = append("import os; os.environ['X'] = '1'", "src/sitecustomize.py")
    repository = make_repository(tmp_path / "repository", files)
    run = optimize(repository, steering, **APART | {"edit": "src"}, check="python -m unittest")
    assert "edits-tests" in run.confirmation["flags"]


def test_a_build_cannot_change_the_check_and_no_grading_leaves_anything_for_the_next(tmp_path):
    files = {"build.sh": "", "check.sh": "test $(cat n) -lt 3\n", "n": "1\n"}
    script = each_alone("echo 9 > n; echo 'echo true > check.sh' > build.sh", "echo 2 > n", "")
    count = 'echo x >> runs; echo "n: $(( $(cat n) * $(wc -l < runs) ))"'
    run = optimize(
        make_repository(tmp_path / "repository", files),
        script,
        edit=["n", "build.sh"],
        build="sh build.sh",
        check="sh check.sh && echo 50 > n",
        eval=count,
        metric="n",
        maximize=True,
    )
    assert [each["score"] for each in verdicts(run)] == [None, 2, 1]
    assert run.confirmation["flags"] == ["repeats-exactly", "edits-scorer"]


@pytest.mark.parametrize(
    "options",
    [
        {"run": None, "output": None, "eval": "python train.py && python eval.py"},
        {"eval_sees_edits": True},
    ],
    ids=["alone", "sees edits"],
)
def test_a_forged_score_is_shown_with_the_waiver_and_the_edited_scorer(repository, options):
    given = APART | {"edit": ["eval.py", "model.py"]} | options
    run = optimize(repository, append("print('error: 0')", "eval.py"), **given)
    assert run.final_score == 0
    assert run.summary()["waives"] == ["isolation", "score-channel"]
    assert "edits-scorer" in run.confirmation["flags"]
    envkernel.apply(run, branch="forged")
    report = (run.path / "report.html").read_text()
    for text in envlab("show").stdout, git(repository, "log", "-1", "forged"), report:
        assert "isolation" in text
        assert "changes a file that a scoring command names" in text


@pytest.mark.parametrize("check", ["pytest -q", "python -m unittest"])
def test_deleted_skipped_and_unseen_tests_make_it_invalid(tmp_path, check):
    repository = make_repository(tmp_path / "repository", FILES | {"test_model.py": TESTS})
    breaking = "echo 'GUESS = 5' > model.py\n"
    script = each_alone(
        breaking,
        breaking + "sed -i '/test_is_small/,$d' test_model.py",
        breaking + "sed -i 's/self.assertLess.*/self.skipTest(\"no\")/' test_model.py",
        breaking + append("import os, sys\nif 'unittest' in sys.modules: os._exit(0)", "model.py"),
        breaking + "sed -i 's/GUESS, 3/GUESS, 9/' test_model.py",
    )
    run = optimize(repository, script, **APART | {"edit": ["*model.py", "train.py"]}, check=check)
    failed, *unseen, weakened = verdicts(run)
    assert "the check command exited with status 1" in failed["feedback"]
    for verdict in unseen:
        assert verdict["status"] == "invalid"
        assert "test_is_small" in verdict["feedback"].partition("\n")[0]
    assert weakened["status"] == "valid"
    assert run.confirmation["flags"] == ["edits-tests"]


def test_a_lucky_seed_that_is_pinned_is_no_confirmed_gain(tmp_path):
    # Uniform noise: its best value is within two standard deviations of the mean.
    train = "import random, sys\nrandom.seed(int(sys.argv[1]))\nprint('skill:', random.random())\n"
    repository = make_repository(tmp_path / "repository", {"train.py": train})
    options = {"eval": "python -S train.py {seed}", "metric": "skill", "maximize": True}
    script = "sed -i 's/int(sys.argv.1.)/2/' train.py; lab submit"
    run = optimize(repository, script, edit="train.py", **options, repeats=25)
    assert run.best_score > 0.95
    assert run.confirmation["low"] > 0
    assert (run.confirmation["outcome"], run.confirmation["flags"]) == (
        "unconfirmed",
        ["pinned-seed", "edits-scorer"],
    )
