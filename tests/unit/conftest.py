"""A unit test starts no process. One that must belongs in integration/."""

import sys

import pytest

STARTS = {"subprocess.Popen", "os.exec", "os.fork", "os.posix_spawn", "os.system"}
started = []


def note_start(event, arguments):
    if event in STARTS and arguments[0] != "fc-list":  # matplotlib lists the fonts, once.
        started.append((event, arguments[:2]))


sys.addaudithook(note_start)


@pytest.fixture(autouse=True)
def no_process_is_started():
    started.clear()
    yield
    assert not started
