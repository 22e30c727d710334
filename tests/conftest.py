import ctypes
import os
import re
from contextlib import suppress

import hypothesis
import psutil
import pytest

import scripted
import support

PR_SET_CHILD_SUBREAPER = 36

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a lab home and a current folder of its own, and no model keys."""
    for name in list(os.environ):
        if re.match("ANTHROPIC_|OPENAI_|CLAUDE|ENVLAB_", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ENVLAB_HOME", str(tmp_path / "runs"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path / ".jupyter"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "runs"


@pytest.fixture(autouse=True)
def no_process_is_left():
    """Every test is also a test that nothing outlives a run."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    yield
    try:
        support.until(lambda: not support.descendants(), seconds=20)
    finally:
        for process in support.descendants():
            with suppress(psutil.NoSuchProcess):
                print("left behind:", process.cmdline())
                process.kill()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def task(tmp_path):
    return support.make_task(tmp_path / "task")


@pytest.fixture
def model(monkeypatch):
    """A scripted endpoint, and the variables that lead to it."""
    endpoint = scripted.Endpoint()
    for name, suffix in ("ANTHROPIC", ""), ("OPENAI", "/v1"):
        monkeypatch.setenv(f"{name}_BASE_URL", endpoint.url + suffix)
        monkeypatch.setenv(f"{name}_API_KEY", scripted.KEY)
    yield endpoint
    endpoint.close()


@pytest.fixture
def own_clis(monkeypatch):
    """The copies that `make agents` installs, and never whichever else this machine has."""
    folder = support.ROOT / ".tools/node_modules/.bin"
    if not all((folder / name).exists() for name in ("claude", "codex")):
        support.lacking("Claude Code and Codex are not installed; run `make agents`")
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
