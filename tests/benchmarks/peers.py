"""`make bench`: a suite of trivial tasks, beside Inspect and Harbor, and at ten times the size.

The peers need `make peers`, `scripts/with_engine.sh make bench`, and on PATH a `dockerd` of 24 or
newer and a `docker-compose` of 2 or newer.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

import support
from support import write

TASKS = 24
AT_ONCE = "2"
TURNS = 3
PEERS = support.ROOT / ".tools/peers/bin"
SOLVE = "echo 42 > answer"

INSPECT_TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox

@solver
def solve():
    async def run(state, generate):
        await sandbox().exec(["sh", "-c", "{SOLVE}"])
        return state
    return run

@scorer(metrics=[mean()])
def check():
    async def score(state, target):
        assert await sandbox().read_file("answer") == "42\\n"
        return Score(value=1)
    return score

@task
def trivial():
    samples = [Sample(input="Write 42.") for _ in range({TASKS})]
    return Task(samples, solver=solve(), scorer=check(), sandbox=("docker", "compose.yaml"))
"""


def own_suite(folder, tasks):
    for number in range(tasks):
        task = folder / f"t{number:04}"
        scale = "[score]\nbaseline = 0\nbest_known = 1\npass = 1"
        top = f'format = 1\nname = "{task.name}"\ndirection = "maximize"\nsubmit = ["answer"]'
        write(task / "envlab.toml", f"{top}\n{scale}")
        write(task / "task.md", "Write 42.")
        write(
            task / "hidden/evaluate.py", 'evaluate = lambda s: float(s.text("answer") == "42\\n")'
        )
    return folder


def harbor_suite(folder):
    for number in range(TASKS):
        task = folder / f"t{number:04}"
        write(task / "task.toml", f'[environment]\ndocker_image = "{support.BASE_IMAGE}"')
        write(task / "environment/Dockerfile", f"FROM {support.BASE_IMAGE}")
        write(task / "instruction.md", "Write 42.")
        write(task / "solution/solve.sh", f"#!/bin/sh\nmkdir -p /app; cd /app; {SOLVE}")
        write(
            task / "tests/test.sh", "#!/bin/sh\ngrep -c 42 /app/answer >/logs/verifier/reward.txt"
        )
    return folder


def measured(*argv):
    """The seconds, the peak memory in MB, and what it printed."""
    with tempfile.TemporaryFile("w+") as said, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(argv, stdout=said, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        said.seek(0)
        errors.seek(0)
        assert not process.returncode, said.read() + errors.read()
        return seconds, usage.ru_maxrss / 1024, said.read()


def envlab(suite, agent):
    shutil.rmtree("runs", ignore_errors=True)
    options = "--agent", agent, "--jobs", AT_ONCE, "--json"
    seconds, memory, said = measured(support.BIN / "envlab", "bench", suite, *options)
    (arm,) = json.loads(said)["arms"]
    assert (arm["mean"], arm["tasks"]) == (100, len(os.listdir(suite)))
    return seconds, memory


def inspect():
    write(Path("trivial.py"), INSPECT_TASK)
    service = {"image": support.BASE_IMAGE, "x-local": True, "command": "tail -f /dev/null"}
    service |= {"network_mode": "none", "stop_grace_period": "0s"}
    write(Path("compose.yaml"), json.dumps({"services": {"default": service}}))
    options = "--model", "none", "--max-sandboxes", AT_ONCE, "--max-samples", AT_ONCE
    seconds, _, said = measured(
        PEERS / "inspect", "eval", "trivial.py", *options, "--display=plain"
    )
    assert "1.000" in said, said
    return seconds


def harbor(suite):
    shutil.rmtree("jobs", ignore_errors=True)
    quick = write(Path("quick.yaml"), '{"services": {"main": {"stop_grace_period": "0s"}}}')
    options = "-a", "oracle", "-n", AT_ONCE, "-q", "-y", "--extra-docker-compose", quick
    seconds, _, _ = measured(PEERS / "harbor", "run", "-p", suite, *options, "--no-delete")
    rewards = [path.read_text() for path in Path("jobs").glob("*/*/verifier/reward.txt")]
    assert rewards == ["1\n"] * TASKS
    return seconds


def race(name, ours, theirs, target):
    """In turns, after one of each that builds what it needs."""
    turns = [(ours()[0], theirs()) for _ in range(TURNS + 1)][1:]
    own, other = map(median, zip(*turns, strict=True))
    print(f"{name}: {other:.1f} s / {own:.1f} s = {other / own:.2f} (target: {target} or more)")
    return other / own >= target


def beside_the_peers():
    compose = shutil.which("docker-compose")
    if not (support.BASE_IMAGE and PEERS.exists() and compose):
        print("Inspect and Harbor are left out. They need what this file's first lines name.")
        return True
    Path("docker/cli-plugins").mkdir(parents=True)
    Path("docker/cli-plugins/docker-compose").symlink_to(compose)
    os.environ.update(DOCKER_CONFIG=os.path.abspath("docker"), HARBOR_TELEMETRY="off")
    own = own_suite(Path("own"), TASKS)
    theirs = harbor_suite(Path("theirs"))
    name = f"{TASKS} tasks, Inspect with Docker / EnvLab with bubblewrap"
    met = race(name, lambda: envlab(own, f"cmd:{SOLVE}"), inspect, 5)
    name = f"{TASKS} of Harbor's task folders under Docker, Harbor / EnvLab"
    return race(name, lambda: envlab(theirs, "reference"), lambda: harbor(theirs), 1.5) and met


def at_ten_times_the_size():
    few_s, few_mb = envlab(own_suite(Path("few"), 100), f"cmd:{SOLVE}")
    many_s, many_mb = envlab(own_suite(Path("many"), 1000), f"cmd:{SOLVE}")
    ratio = many_s / few_s / 10
    print(
        f"Each of 1,000 tasks and of 100: {many_s:.0f} ms / {few_s * 10:.0f} ms = {ratio:.2f}"
        f" (target: 1.2). Peak memory: {many_mb:.0f} MB / {few_mb:.0f} MB"
        f" = {many_mb / few_mb:.2f} (target: 1.2)"
    )
    return max(ratio, many_mb / few_mb) <= 1.2


def main():
    os.environ.update(ENVLAB_HOME="runs", ENVLAB_BASE_IMAGE=support.BASE_IMAGE or "")
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        return int(not all([beside_the_peers(), at_ten_times_the_size()]))


if __name__ == "__main__":
    sys.exit(main())
