"""What only Docker does: images, Dockerfiles and runtime volumes, on a real engine."""

import asyncio
import json
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

import envkernel
from envkernel.agents import claude_code, codex
from envkernel.agents.programs import runs_on
from envkernel.grading.catalog import find_task
from envkernel.host.aio import cancel
from envkernel.sandbox.base import File, Limits, Platform, SandboxError, SandboxSpec
from envkernel.sandbox.docker import volumes
from envkernel.sandbox.docker.archives import archive_of
from envkernel.sandbox.docker.dockerfile import context_of, parents_of
from envkernel.sandbox.docker.sandbox import Docker
from judge.tasks.recipe import Recipe
from judge.units import GB, MB
from scripted import guess
from support import (
    BASE_IMAGE,
    SECRET,
    envlab,
    envlab_json,
    events,
    lacking,
    make_notebook,
    make_task,
    printed,
    query,
    refusal,
    write,
)

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def busybox(docker):
    """An image with a shell, and with no Python, no bash and no C library."""
    if not (program := shutil.which("busybox")):
        lacking("busybox-static is not installed")
    text = 'FROM scratch\nCOPY busybox /bin/\nRUN ["/bin/busybox", "--install", "-s", "/bin"]\n'
    text += 'ENTRYPOINT ["/bin/false"]\nUSER 77\n'
    with archive_of({"Dockerfile": text, "busybox": Path(program)}) as context:
        list(docker.build(fileobj=context, custom_context=True, tag="envlab-test-tiny", rm=True))
    return "envlab-test-tiny"


@pytest.mark.parametrize(("first", "other"), [("docker", "bwrap"), ("bwrap", "docker")])
def test_the_circle_baseline_scores_the_same_on_the_other_backend(docker, first, other):
    run = envkernel.run("circle-packing", time="12s", sandbox=first)
    assert (run.summary()["sandbox"], run.best_score > 2.55) == (first, True)
    again = envlab_json("regrade", run.id, "--sandbox", other)
    assert (again["regraded"], again["differences"]) == (len(run.submissions), [])


def test_an_image_without_python_carries_the_kernel_the_judge_and_the_candidate(busybox, tmp_path):
    evaluator = """
        import sqlite3, ssl
        def evaluate(submission):
            return abs(int(submission.run(["sh", "answer.sh"]).stdout) - 42)
    """
    toml = f"[environment]\nimage = '{busybox}'\n[judge]\nimage = '{busybox}'"
    task = make_task(tmp_path / "task", evaluator, toml, submit=["answer.sh"])
    cells = "!echo 'echo $((5 * 8))' > answer.sh; lab submit", "!ls /usr; python -c 'print(6 * 7)'"
    done = envlab("run", task, "--agent", make_notebook(tmp_path / "a.ipynb", *cells), "--json")
    run = json.loads(done.stdout)
    assert (run["sandbox"], run["best_score"]) == ("docker", 2)
    assert printed(run["path"]).split()[-2:] == ["directory", "42"]
    assert "has no Python 3.10 or newer, so EnvLab brings its own" in done.stderr
    assert envkernel.run(task, agent="cmd:echo 'echo 42' > answer.sh").final_score == 0
    assert "--sandbox docker" in refusal("run", task, "--agent", "cmd:true", "--sandbox", "bwrap")


def test_code_that_changed_meanwhile_is_not_kept_under_its_old_digest(docker, monkeypatch):
    sources, _ = volumes.own_code()
    monkeypatch.setattr(volumes, "own_code", lambda: (sources, ["earlier"]))
    with pytest.raises(SandboxError, match="own files have changed"):
        Docker.prepare(Recipe())


def test_a_read_only_container_knows_localhost(docker, tmp_path):
    task = make_task(tmp_path / "task", "def evaluate(s): return 1")
    agent = """cmd:python3 -c 'import socket; print(socket.gethostbyname("localhost"))'"""
    run = envkernel.run(task, agent=agent, sandbox="docker")
    assert printed(run.path).split()[0] == "127.0.0.1"


def test_a_dockerfile_is_built_once_for_each_content_and_gets_no_hidden_file(docker, tmp_path):
    toml = "[environment]\ndockerfile = 'Dockerfile'\n[judge]\ndockerfile = 'Dockerfile'"
    task = make_task(tmp_path / "task", "from tool import N\ndef evaluate(s): return N", toml)
    write(task / "Dockerfile", f"FROM {BASE_IMAGE}\nCOPY . /app\nENV PYTHONPATH=/app MOOD=good\n")
    write(task / ".dockerignore", "# comment\n*.log\n!hidden\n!hidden/secret.txt\n")
    for name in ("solution/answer.json", "data/big", "notes.log", ".git/objects/a"):
        write(task / name, SECRET)
    agent = make_notebook(
        tmp_path / "a.ipynb",
        "import tool; open('answer.json', 'w').write('1'); print(tool.N)",
        "!echo $MOOD; ls -A /app",
    )

    def run(number):
        write(task / "tool.py", f"N = {number}  # {nonce}")
        done = envlab("run", task, "--agent", agent, "--json")
        result = json.loads(done.stdout)
        files = [".dockerignore", ".envlab.Dockerfile", "Dockerfile", "envlab.toml", "task.md"]
        assert printed(result["path"]).split() == [str(number), "good", *files, "tool.py"]
        assert result["final_score"] == number
        return "Step 2/4 : COPY" in done.stderr, result["environments"]["session"]["image"]

    nonce = uuid.uuid4()
    (built, first), (built_again, same), (rebuilt, other) = run(1), run(1), run(2)
    assert (built, built_again, rebuilt) == (True, False, True)
    assert first == same != other


@pytest.mark.parametrize(
    ("dockerfile", "words"),
    [
        ("FROM {base}\nRUN echo the $((6 * 7))nd line; exit 3", "the 42nd line"),
        ("FROM {base}\nFLY away", "unknown instruction: FLY"),
        ("FROM {base}\nCOPY hidden/secret.txt /", "hidden/secret.txt"),
        ("FROM {base}\nRUN rm /bin/sh", "must have a working /bin/sh"),
        ("FROM localhost:1/absent", "localhost:1/absent is not here, and cannot be pulled"),
    ],
)
def test_a_failed_build_is_named_before_a_run_exists(docker, tmp_path, home, dockerfile, words):
    task = make_task(tmp_path / "task", toml="[environment]\ndockerfile = '.'")
    write(task / "Dockerfile", dockerfile.format(base=BASE_IMAGE))
    assert words in refusal("run", task, "--agent", "cmd:true")
    assert not home.exists()


def test_only_real_parent_images_are_looked_up():
    text = """
        from a:1 AS Build
        RUN python -c "import os; \\
            # A comment.
            from transformers import AutoModel"
        FROM build
        FROM --platform=linux/amd64 b as other
        FROM c:${TAG}
        FROM other
        FROM scratch
        FROM d@sha256:0
    """
    assert parents_of(text) == ["a:1", "d@sha256:0"]


@pytest.mark.parametrize("place", ["../..", "../b"])
def test_no_tasks_hidden_files_are_in_a_context_that_holds_them(tmp_path, place):
    task = make_task(tmp_path / "group/a", toml=f"[environment]\ndockerfile = '{place}'")
    for other in ("group/b", "far/away/[c]"):
        write(make_task(tmp_path / other) / "solution/secret.txt", SECRET)
    write(task / place / "Dockerfile", "")
    write(task / place / ".dockerignore", "**/envlab.toml")
    names = context_of(find_task(task).recipes[0])
    assert {Path(name).name for name in names if "." in name} == {".dockerignore", "task.md"}


def test_a_broken_credential_helper_is_named(docker, tmp_path, monkeypatch):
    task = make_task(tmp_path / "task", toml="[environment]\ndockerfile = '.'")
    write(task / "Dockerfile", f"FROM {BASE_IMAGE}\nENV NEW={uuid.uuid4()}")
    write(tmp_path / "config/config.json", '{"credsStore": "absent"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "config"))
    assert "`credsStore`" in envlab("run", task, "--agent", "cmd:true", status=1).stderr


def test_a_base_image_without_python_is_named(busybox, task, monkeypatch):
    monkeypatch.setenv("ENVLAB_BASE_IMAGE", busybox)
    assert "ENVLAB_BASE_IMAGE" in refusal("run", task, "--agent", "cmd:true", "--sandbox", "docker")


def test_without_an_engine_the_fix_is_named_and_doctor_only_warns(task, home):
    done = envlab("run", task, "--agent", "cmd:true", "--sandbox", "docker", status=1)
    assert "No Docker engine answers" in done.stderr
    assert not home.exists()
    results = {check["check"]: check["result"] for check in envlab_json("doctor")["checks"]}
    assert (results["sandbox bwrap"], results["sandbox docker"]) == ("pass", "warn")


def test_auto_takes_docker_where_bubblewrap_cannot_start(docker, task, tmp_path, monkeypatch):
    write(tmp_path / "bin/bwrap", "#!/bin/sh\necho 'no namespace' >&2; exit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    assert "Using Docker" in envlab("run", task, "--agent", "cmd:echo 40 > answer.json").stderr
    assert query("SELECT sandbox, final_score FROM runs") == [("docker", 2)]
    assert envlab_json("doctor")["ok"]


def test_a_volume_that_was_removed_is_made_again(docker, task, tmp_path, monkeypatch):
    base = docker.commit(container := docker.create_container(BASE_IMAGE, "true")["Id"])["Id"]
    docker.remove_container(container)
    monkeypatch.setenv("ENVLAB_BASE_IMAGE", base)
    task = make_task(task, toml=f"[environment]\nimage = '{base}'\n[judge]\nimage = '{base}'")
    answer = write(tmp_path / "answer.json", "40")
    script = "from envkernel.sandbox.docker.volumes import runtime; print(*runtime(%r).values())"
    for name in subprocess.check_output([sys.executable, "-c", script % base], text=True).split():
        docker.remove_volume(name)
    done = envlab("grade", task, answer, "--json")
    assert ("Making a Docker volume" in done.stderr, json.loads(done.stdout)["score"]) == (True, 2)


class TestCliOfAnotherSystem:
    """As on a Mac: the user's copy tells its version, but cannot run in a container."""

    @pytest.fixture(autouse=True)
    def foreign(self, tmp_path, monkeypatch):
        for name, says in ("claude", "2.1.358 (Claude Code)"), ("codex", "codex-cli 0.177.3"):
            write(tmp_path / "bin" / name, f"#!/bin/sh\necho '{says}'\n").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

    def test_its_linux_build_is_fetched_and_works(self, docker, task, model):
        model.replies = [guess(40)]
        options = {"model": "anthropic/claude-sonnet-4-5", "params": {"keep_going": False}}
        run = envkernel.run(task, agent="claude-code", sandbox="docker", **options)
        assert (run.best_score, run.summary()["versions"]["claude-code"]) == (2, "2.1.358")

    def test_the_build_for_arm_is_found(self):
        place, folder = codex.CLI.locate(arm := Platform("aarch64", "glibc"))
        assert place == codex.CLI.folder
        assert runs_on(folder / "bin/codex", arm)
        assert not runs_on(folder / "bin/codex", arm._replace(machine="x86_64"))

    def test_an_image_that_cannot_run_it_is_named(self):
        with pytest.raises(envkernel.BadInput, match="no C library"):
            claude_code.CLI.locate(Platform("x86_64", ""))


LITTERING = """
    import ctypes, os, socket, subprocess
    from pathlib import Path

    def evaluate(submission):
        places = [Path(at, "litter") for at in ("/tmp", "/dev/shm", os.environ["HOME"])]
        seen = [str(at) for at in places if at.exists()]
        seen += [name for name in os.listdir("/proc") if name.isdigit()][2:]
        seen += Path("/proc/sysvipc/shm").read_text().splitlines()[1:]
        seen += sorted(set(os.listdir(submission.path)) - {"answer.json"})
        assert not seen, seen
        for at in (*places, Path(submission.path, "litter")):
            (at / "deep").mkdir(parents=True)
        subprocess.Popen(["sh", "-c", "sleep 100 & wait"], start_new_session=True)
        exec(submission.text("answer.json"))
        return float(Path("/proc/1/stat").read_text().split()[21])  # When the container began.
"""


def containers_of_five_verdicts(tmp_path, answer, toml=""):
    task = make_task(tmp_path / "task", LITTERING, toml)
    start = write(tmp_path / "start/answer.json", answer).parent
    agent = "cmd:for n in 1 2 3 4 5; do lab submit; done"
    run = envkernel.run(task, agent=agent, workspace=start, sandbox="docker")
    verdicts = [each["verdict"] for each in events(run.path, "graded")][:5]
    assert [each["status"] for each in verdicts] == ["valid"] * 5, verdicts
    return len({each["score"] for each in verdicts})


def test_a_judges_container_serves_again_and_keeps_nothing_of_the_last_verdict(docker, tmp_path):
    assert containers_of_five_verdicts(tmp_path, "pass") <= 2


SERVING_ONCE = """
with socket.socket() as server:
    server.bind(("127.0.0.1", 8000))
    server.listen()
    with socket.create_connection(("127.0.0.1", 8000)):
        server.accept()[0].close()
"""


@pytest.mark.parametrize(
    "answer",
    ["places[0].chmod(0)", "assert ctypes.CDLL(None).shmget(0, 4096, 0o600) >= 0", SERVING_ONCE],
)
def test_a_judges_container_that_cannot_be_emptied_is_replaced(docker, tmp_path, answer):
    assert containers_of_five_verdicts(tmp_path, answer) == 5


def test_a_judges_container_with_a_volume_serves_once(docker, tmp_path):
    text = f"FROM {BASE_IMAGE}\nRUN mkdir -m 1777 /cache\nVOLUME /cache"
    write(tmp_path / "task/Dockerfile", text)
    toml = "[judge]\ndockerfile = 'Dockerfile'"
    assert containers_of_five_verdicts(tmp_path, "os.mkdir('/cache/litter')", toml) == 5


@pytest.mark.anyio
async def test_a_container_with_half_a_file_is_not_as_new(docker, tmp_path):
    sandbox = await Docker.start(SandboxSpec(Docker.prepare(Recipe()), Limits(GB, GB, 64)))
    try:
        assert await sandbox.empty()
        files = {"big": File(write(tmp_path / "big", "x" * 5 * MB))}
        copying = asyncio.create_task(sandbox.copy_in(files, "/tmp"))
        await asyncio.sleep(0)
        await cancel(copying)
        assert not await sandbox.empty()
    finally:
        await sandbox.kill()


def test_a_judges_container_that_submitted_code_may_run_in_serves_once(docker, tmp_path):
    toml = "[origin]\nwaives = ['isolation']"
    assert containers_of_five_verdicts(tmp_path, "pass", toml) == 5


def test_in_a_suite_an_image_that_fails_to_build_costs_only_its_own_task(docker, tmp_path):
    for name, step in {"good": "true", "bad": "echo no such compiler; false"}.items():
        task = tmp_path / "suite" / name
        write(task / "task.toml", "")
        write(task / "instruction.md", "Make /done.")
        write(task / "environment/Dockerfile", f"FROM {BASE_IMAGE}\nRUN {step}")
        write(task / "solution/solve.sh", "touch /done")
        write(task / "tests/test.sh", "ls /done | wc -l > /logs/verifier/reward.txt")
    result = envlab_json("bench", tmp_path / "suite", "--agent", "reference")
    (skipped,) = result["skipped"]
    assert (skipped["task"], "no such compiler" in skipped["reason"]) == ("bad", True)
    assert [(each["task"], each["score"]) for each in result["tasks"]] == [("good", 1)]
