"""`make bench`: a verdict beside a fresh container, and whole commands beside the least possible.

The container needs `scripts/with_engine.sh make bench`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from docker import APIClient
from environments import verdicts
from speed import bare_python, timed

import envkernel
import support

# What SForge does for a verdict: make a container, run the evaluator in it, and remove it.
IN_A_CONTAINER = """
import sys
sys.path[:0] = ["/code", "/hidden"]
from evaluate import evaluate
from judge import Submission
print(evaluate(Submission("/submission", None, None)).value)
"""
LAB_TIME = """cmd:python -c '
import json, subprocess, time
def timed(*command):
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began
print(json.dumps([(timed("lab", "time"), timed("python", "-c", "pass")) for _ in range(30)]))'"""


def in_a_container(task):
    api, answer = APIClient(support.ENGINE), support.write(Path("answer/answer.json"), "40")
    places = {support.ROOT: "/code", task / "hidden": "/hidden", answer.parent: "/submission"}
    binds = [f"{source.resolve()}:{place}:ro" for source, place in places.items()]

    def verdict():
        host = api.create_host_config(binds=binds, network_mode="none")
        command = ["python3", "-c", IN_A_CONTAINER]
        container = api.create_container(support.BASE_IMAGE, command, host_config=host)
        api.start(container)
        api.wait(container)
        assert api.logs(container) == b"2\n"
        api.remove_container(container)

    return median(timed(verdict) for _ in range(5))


def command(*words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return timed(lambda: subprocess.run([support.BIN / words[0], *words[1:]], check=True, **quiet))


def spaced(task):
    return [(in_a_container(task), verdicts(task, "bwrap", 0.5)) for _ in range(3)]


def back_to_back(task):
    return [(in_a_container(task), verdicts(task, "bwrap", 0, count=60)) for _ in range(5)]


def back_to_back_under_docker(task):
    return [(in_a_container(task), verdicts(task, "docker", 0, count=60)) for _ in range(5)]


def whole_run(task):
    notebook = support.make_notebook(Path("one.ipynb"), "1 + 1")
    ours = ("envlab", "run", task, "--agent", notebook)
    plain = ("papermill", notebook, "out.ipynb", "-k", "python3")
    return [(command(*ours), command(*plain)) for _ in range(7)]


def lab_time(task):
    return json.loads(support.printed(envkernel.run(task, agent=LAB_TIME).path))


def help_page(_):
    return [(command("envlab", "--help"), bare_python()) for _ in range(20)]


BENCHMARKS = [
    (spaced, "a fresh container, against a verdict", "least", 20),
    (back_to_back, "a fresh container, against verdicts back to back", "least", 5),
    (back_to_back_under_docker, "a fresh container, against those under Docker", "least", 2),
    (whole_run, "a whole run of one cell, against plain papermill", "most", 3.5),
    (lab_time, "lab time, against python -c pass", "most", 3),
    (help_page, "envlab --help, against python -c pass", "most", 10),
]


def main(*only):
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(ENVLAB_HOME=f"{folder}/runs", IPYTHONDIR=folder)
        os.environ["ENVLAB_BASE_IMAGE"] = support.BASE_IMAGE or ""
        task = support.make_task(Path(folder, "task"))
        for measure, name, side, target in BENCHMARKS:
            if only and measure.__name__ not in only:
                continue
            if "container" in name and not support.BASE_IMAGE:
                print(f"{name}: not measured, for want of an engine")
                continue
            first, second = map(median, zip(*measure(task), strict=True))
            missed |= first / second > target if side == "most" else first / second < target
            print(
                f"{name}: {first * 1000:.1f} ms / {second * 1000:.1f} ms"
                f" = {first / second:.2f} (target: at {side} {target})"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
