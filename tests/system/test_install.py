"""The wheel, built from a git URL, in an environment of its own, used by an ordinary user."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from envkernel.sandbox.backends import load_backend
from judge.tasks.recipe import Recipe
from support import BASE_IMAGE, CACHE, ENGINE, ROOT, SECRET, make_task, printed, until

NOBODY = 65534
FOR_PIP = re.compile(r"PIP_|SSL_|\w+_PROXY", re.IGNORECASE)


class Install:
    def __init__(self, folder):
        self.folder, self.venv = folder, folder / "环境 env"
        self.user = (
            {"user": NOBODY, "group": NOBODY, "extra_groups": []} if not os.geteuid() else {}
        )

    def options(self, env=(), **user):
        folder = self.folder / "user"
        env = {"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", **dict(env)}
        return {"cwd": folder, "env": env, **self.user, **user}

    def run(self, *command, check=True, **options):
        done = subprocess.run(command, capture_output=True, text=True, **self.options(**options))
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done


@pytest.fixture(scope="module")
def install():
    # Root's own Python may lie in a folder that nobody else can enter.
    version = f"python{sysconfig.get_python_version()}"
    python = shutil.which(version, path="/usr/bin") if not os.geteuid() else sys.executable
    if python is None:
        pytest.skip(f"there is no /usr/bin/{version} for an ordinary user to run")
    with tempfile.TemporaryDirectory() as name:
        self = Install(Path(name))
        self.folder.chmod(0o755)
        (self.folder / "user").mkdir()
        (self.folder / "user").chmod(0o777)
        subprocess.run([python, "-m", "venv", "--without-pip", self.venv], check=True)
        build_wheel(self.folder)
        # The dependencies come from this environment, so that nothing is downloaded.
        shutil.copytree(
            sysconfig.get_path("purelib"),
            self.venv / "lib" / version / "site-packages",
            ignore=shutil.ignore_patterns("*envlab*"),
            copy_function=link_or_copy,
            dirs_exist_ok=True,
        )
        app = "share/jupyter/lab"
        shutil.copytree(Path(sys.prefix, app), self.venv / app, copy_function=link_or_copy)
        pip = [self.venv / "bin/python", "-m", "pip", "install", "-q", "--no-deps", "--no-index"]
        subprocess.run([*pip, *self.folder.glob("*.whl")], check=True)
        yield self


def build_wheel(folder):
    """From a git URL, so that it has only what is in git. No Node is on the path."""
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@b", "--git-dir", folder / "a.git"]
    subprocess.run([*git, "init", "-q", "--bare"], check=True)
    for command in ["add", "--all"], ["commit", "-qm", "All"]:
        subprocess.run([*git, "--work-tree", ROOT, *command], cwd=ROOT, check=True)
    (tools := folder / "tools").mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    url = f"envlab @ git+file://{folder}/a.git"
    subprocess.run([*pip, "--no-index", "-w", folder, url], env={"PATH": str(tools)}, check=True)


def lend_cache(folder):
    """What other tests have built by now need not be built again."""
    load_backend("docker").prepare(Recipe())  # Another test may be in the middle of it.
    for kind in ("packages", "volumes"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for entry in (CACHE / kind).glob("*"):
            if not entry.suffix:
                shutil.copytree(entry, folder / kind / entry.name, True, None, link_or_copy)
        (folder / kind).chmod(0o777)
    folder.chmod(0o777)


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def test_the_demo_and_the_kernel_work(install):
    envlab = install.venv / "bin/envlab"
    assert json.loads(install.run(envlab, "doctor", "--json").stdout)["ok"]
    run = json.loads(install.run(envlab, "demo", "--time", "15s", "--json").stdout)
    assert run["best_score"] > 2.55
    assert "data:image/svg+xml" in Path(run["path"], "report.html").read_text()


def test_the_example_repository_comes_with_the_wheel(install):
    envlab = install.venv / "bin/envlab"
    said = install.run(envlab, "example", "spirals").stdout.partition("Try:")[2]
    env = {"PATH": f"{envlab.parent}:{os.defpath}"}
    done = install.run("bash", "-ec", f"{said.rstrip()} --repeats 3 --json", env=env)
    confirmation = json.loads(done.stdout)["confirmation"]
    assert confirmation["repeats"] == 3
    assert confirmation["gain"] > 0


def test_jupyterlab_finds_the_extension_and_needs_no_build(install):
    python = install.venv / "bin/python"
    listed = install.run(python, "-m", "jupyterlab.labextensions", "list")
    assert re.search(r"envlab v\S+ .*enabled.*OK", listed.stdout + listed.stderr)
    assert (install.venv / "etc/jupyter/jupyter_server_config.d/envlab.json").exists()
    assert not list(install.venv.glob("lib/*/site-packages/jlab_ext/frontend"))


def test_envlab_lab_serves_the_panes_and_their_routes(install):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=t"]
    options += ["--LanguageServerManager.autodetect=False"]

    def get(route):
        with suppress(OSError):
            return urlopen(f"http://127.0.0.1:{port}/{route}?token=t").read().decode()

    command = [install.venv / "bin/envlab", "lab", *options]
    with subprocess.Popen(command, **install.options(), stderr=subprocess.DEVNULL) as server:
        try:
            assert "circle-packing" in until(lambda: get("envlab/api/tasks"))
            assert "envkernel" in get("api/kernelspecs")
            assert '"name": "envlab"' in get("lab")
        finally:
            server.kill()


def test_neither_a_session_nor_submitted_code_finds_a_hidden_file(install):
    assert list(install.venv.glob("lib/*/site-packages/judge/_tasks/*/hidden/evaluate.py"))
    search = "find / -path /proc -prune -o -name secret.txt -print -o -name envlab.toml -print"
    search += " -o -path '*/hidden/evaluate*' -print 2>/dev/null; echo searched"
    evaluator = f"""
        from judge import Score
        def evaluate(submission):
            return Score(0, submission.run(["sh", "-c", {search!r}]).stdout)
    """
    # The worst place for a user's tasks: inside the environment, which every sandbox mounts.
    task = make_task(install.venv / "share/tasks/mine", evaluator)
    make_task(install.venv / "share/tasks/another")
    agent = f"cmd:{search}; echo 1 > answer.json; lab submit"
    done = install.run(install.venv / "bin/envlab", "run", task, "--agent", agent, "--json")
    shown = printed(json.loads(done.stdout)["path"])
    assert shown == "searched\nSubmission 1: valid, score 0.0 (best so far)\nsearched\n\n"
    assert SECRET not in done.stdout
    shutil.rmtree(task.parent)


def test_doctor_names_the_fix_for_a_docker_socket_that_is_closed_to_the_user(install, docker):
    if not install.user:
        pytest.skip("this needs root, to be another user")
    done = install.run(install.venv / "bin/envlab", "doctor", env={"DOCKER_HOST": ENGINE})
    assert re.search("warn +sandbox docker +You have no permission", done.stdout)
    assert "usermod -aG docker" in done.stdout


@pytest.mark.timeout(600)
def test_the_conformance_suite_passes(install, backend):
    tests = shutil.copytree(ROOT / "tests", install.folder / "tests", dirs_exist_ok=True)
    env, user = {"TEST_CACHE": str(install.folder / "user/cache")}, {}
    if backend == "docker":
        env |= {"DOCKER_HOST": ENGINE, "TEST_BASE_IMAGE": BASE_IMAGE}
        lend_cache(install.folder / "user/cache")
        env |= {name: value for name, value in os.environ.items() if FOR_PIP.match(name)}
        user = {"extra_groups": [os.getgid()]} if install.user else {}  # The socket's group.
    suite = tests / "integration/test_conformance.py"
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "--import-mode=importlib",
        "-o",
        f"pythonpath={tests}",
    ]
    options += ["--rootdir", install.folder, "-k", f"{backend} and not any_moment", suite]
    done = install.run(install.venv / "bin/python", "-m", "pytest", *options, env=env, **user)
    assert " passed" in done.stdout
    assert "skipped" not in done.stdout
