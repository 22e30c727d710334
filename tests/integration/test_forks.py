"""A fork of the warm parent behaves as a new process does."""

import os
import signal

import pytest

from envkernel.host import forks
from envkernel.supervisor.warm import warm_parent
from support import write

PROGRAM = """\
    import os, sys
    is_a_fork = "papermill" in sys.modules
    leads = os.getsid(0) == os.getpid()
    print(is_a_fork, leads, sys.argv[1], os.environ.get("A"), os.environ.get("B"), os.getcwd())
    print(input(), file=sys.stderr, flush=True)
    sys.exit(int(input()))
"""


@pytest.fixture
def start(tmp_path):
    write(tmp_path / "modules/program.py", PROGRAM)
    env = {"PYTHONPATH": str(tmp_path / "modules"), "PYTHONUNBUFFERED": "1"}

    def started(variables):
        child = forks.start("program", ["word"], env | variables | {"A": "a"}, tmp_path, True)
        return child, child.stdout.readline().decode().split()

    return started, env


def test_a_fork_has_its_own_session_variables_streams_and_status(start, tmp_path):
    started, env = start
    with warm_parent(env | {"B": "b"}) as variables:
        ended, said = started(variables)
        killed, _ = started(variables)
    assert said == ["True", "True", "word", "a", "None", str(tmp_path)]
    with ended.stdin:
        ended.stdin.write(b"still here\n7\n")
    with ended.stdout:
        assert (ended.stdout.read(), ended.wait()) == (b"still here\n", 7)
    with killed.stdin, killed.stdout:
        os.killpg(killed.pid, signal.SIGKILL)
        assert killed.wait() == -signal.SIGKILL

    cold, said = started(variables)
    assert said[:2] == ["False", "True"]
    cold.communicate(b"\n0\n")
