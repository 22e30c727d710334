"""How a commit's tests are sorted, and which files a draft may have. No sandbox is needed."""

import io
import json
import subprocess
import unittest

import pytest

from judge import Execution
from judge.errors import BadInput
from judge.makers.assignment import require_only_a_task
from judge.makers.commit import USUAL_TESTS, FromCommit, to_the_end
from judge.makers.templates.tests import WHOLE, results_of


@pytest.fixture(scope="module")
def merge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("merge")
    script = """
        git init; echo 1 > a.py; git add .; git commit -m One
        git checkout -b br; echo 2 > a.py; git commit -am 'Double it'
        git checkout -; git merge --no-ff br -m 'Merge branch br'
    """.replace("git ", "git -c user.name=t -c user.email=t@example.com ")
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    return FromCommit(folder, "HEAD", "make test", USUAL_TESTS, {}, 2, 600)


def ran(stdout="", **passed):
    cases = (
        f'<testcase classname="t" name="{name}">{"" if ok else "<failure/>"}</testcase>'
        for name, ok in passed.items()
    )
    return [Execution(stdout, "", 0, 1, {"/tmp/junit.xml": f"<a>{''.join(cases)}</a>"})] * 2


def test_a_hang_before_the_change_is_a_failure_and_is_not_waited_for(merge, tmp_path):
    limits = []

    def survey(task, folder, command, repeats, timeout_s):
        limits.append((folder.name, timeout_s))
        return ran(new=True, broken=False) if folder.name == "solution" else []

    made = merge.make(tmp_path / "t", survey)
    assert limits == [("solution", 600), ("public", 60)]
    assert json.loads((made.path / "hidden/settings.json").read_text())["must_pass"] == ["t::new"]
    assert "on both sides: t::broken" in made.warnings[0]
    assert "Merge branch br\n\nDouble it" in (made.path / "task.md").read_text()


@pytest.mark.parametrize(
    ("runs", "words"),
    [([], "--timeout of 10m"), (ran("!!! stopping after 1 failures !!!"), "without -x")],
)
def test_tests_that_do_not_reach_their_end_are_refused(merge, tmp_path, runs, words):
    with pytest.raises(BadInput, match=words):
        merge.make(tmp_path / "t", lambda *_: runs)


@pytest.mark.parametrize(
    ("given", "run"),
    [
        ("python -m pytest -x tests", "python -m pytest tests"),
        ("set -x; pytest -xvs --maxfail 2 -rx && ls -x", "set -x; pytest -vs -rx && ls -x"),
        ("pytest --exitfirst --maxfail=1", "pytest"),
        ("python -m unittest -vf", "python -m unittest -v"),
    ],
)
def test_no_option_stops_the_tests_at_a_failure(given, run):
    assert to_the_end(given) == run


def test_a_unittest_passes_whatever_it_prints():
    stream = io.StringIO()

    class Tests(unittest.TestCase):
        def test_loud(self):
            """It has a docstring."""
            stream.write("WARNING: wait ... \n")

        def test_plain(self):
            pass

        def test_sly(self):
            stream.write("ok\n")
            self.fail()

        def test_parts(self):
            with self.subTest(part=1):
                self.fail()

        def test_skipped(self):
            self.skipTest("no")

    Tests.__qualname__ = "Tests"
    unittest.TextTestRunner(stream, verbosity=2).run(
        unittest.TestLoader().loadTestsFromTestCase(Tests)
    )
    results = results_of(Execution("", stream.getvalue(), 1, 0))
    assert len(results) == 5
    assert [name.split()[0] for name, ok in results.items() if ok] == ["test_loud", "test_plain"]
    cut_short = stream.getvalue().partition("\nRan ")[0]
    assert results_of(Execution("", cut_short, 1, 0)) == {WHOLE: False}


@pytest.mark.parametrize(
    "name",
    [".git/config", ".envrc", "conftest.py", "setup.py", "public/.git/config", "data/conftest.py"],
)
def test_a_draft_has_only_a_tasks_own_files(name):
    require_only_a_task(["envlab.toml", "hidden/a/b.py"])
    with pytest.raises(BadInput, match=f"may not have {name}"):
        require_only_a_task([name])
