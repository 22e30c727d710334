"""The tests that a --check command was seen to pass, for the runners that are known."""

import re

from judge.evaluator import Execution
from judge.ledger.freeze import is_excluded
from judge.makers.templates.tests import REPORT, WHOLE, results_of
from judge.text import printable

VARIABLES = {"JUNIT_XML": REPORT, "PYTEST_ADDOPTS": f"--junitxml={REPORT}"}

_TO_MAKE_VERBOSE = re.compile(r"(-m +unittest(?: +discover)?|\bgo +test)(?!\S)")
_PASSED = re.compile(
    r"""(?mx)
      ^test\ (.{1,300}?)(?:\ \(line\ \d+\))?\ \.\.\.\ ok$           # cargo
    | ^\ {0,40}---\ PASS:\ (\S+)                                    # go
    | ^\ {0,40}\d+/\d+\ Test\ +\#\d+:\ (\S+)\ \.*\ +Passed          # ctest
    | ^\ {0,40}ok\ \d+\ (?:-\ )?([^\#\n]{1,300})$                   # TAP, as from node --test
    | ^\ {0,40}[✓✔]\ (.{1,300}?)(?:\ \([\d.]+\ ?m?s\))?$            # mocha, jest --verbose
    """
)
_COUNTED = re.compile(
    r"""(?mx)
      ^Ran\ (?P<ran>\d{1,6})\ tests?\ in\ \S+\s+OK(?:\ \(.*?skipped=(?P<skipped>\d+))?  # unittest
    | ^\ *(?:Tests:?\ .{0,80}?)?\b(?P<passed>\d{1,6})\ pass(?:ed|ing)\b  # jest, vitest, mocha
    """
)
_LOADED_BY_A_RUNNER = """
    sitecustomize* usercustomize* *.dist-info conftest.py pytest.* .pytest.* _pytest pytest
    unittest unittest.py tox.ini .mocharc* jest.config.* vitest.config.*
"""


def steers_a_runner(path: str) -> bool:
    """Whether a runner, or Python itself, loads such a file without being asked."""
    return is_excluded(path, _LOADED_BY_A_RUNNER.split())


def naming_its_tests(command: str) -> str:
    return _TO_MAKE_VERBOSE.sub(r"\1 -v", command)


def passed_in(ran: Execution) -> set[str]:
    """Empty if the runner is not known. One that only counts its tests gives them numbers."""
    printed = printable(ran.stdout)
    named = {name for name, passed in results_of(ran).items() if passed} - {WHOLE}
    named.update("".join(groups).strip() for groups in _PASSED.findall(printed))
    if named:
        return named
    count = 0
    for found in _COUNTED.finditer(printed):
        count += int(found["ran"] or found["passed"]) - int(found["skipped"] or 0)
    return {f"test {number}" for number in range(1, min(count, 1_000_000) + 1)}
