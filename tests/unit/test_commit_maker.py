"""How the output of a commit's tests is read, and which files a draft may have."""

import io
import unittest

import pytest

from judge import Execution
from judge.errors import BadInput
from judge.makers.assignment import require_only_a_task
from judge.makers.commit import to_the_end
from judge.makers.templates.tests import WHOLE, results_of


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
