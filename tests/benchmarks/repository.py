"""`make bench`: what EnvLab adds to the grading of a large repository, and what a run stores."""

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

from environments import fill

import envkernel
import support
from judge.units import GB, MB
from repositories import make_repository

GRADINGS = 10
COMMANDS = {
    "check": "test -s src/0/0.py",
    "run": "cat answer.json > out",
    "eval": 'test -s sets/labels && echo "answer: $(cat out)"',
}
OPTIONS = {
    "edit": ["src", "answer.json"],
    "data": "sets",
    "hide": "sets/labels",
    "output": "out",
    "metric": "answer",
    "maximize": True,
    "repeats": 2,
}
# Prints the seconds of each `lab submit`, which has to find the change among all the files.
SUBMITTING = f"""cmd:python -c '
import json, time, lab
def verdict(n):
    open("answer.json", "w").write(str(n))
    began = time.perf_counter()
    assert lab.submit().score == n
    return time.perf_counter() - began
time.sleep(3)
print(json.dumps([verdict(n) for n in range(1, {GRADINGS} + 1)]))'"""


def large_repository(folder):
    files = {f"src/{n // 100}/{n % 100}.py": f"NUMBER = {n}\n" * 200 for n in range(10_000)}
    return make_repository(folder, files | {".gitignore": "sets\nout\n.env\n", "answer.json": "0"})


def give_data(repository, files):
    shutil.rmtree(repository / "sets", ignore_errors=True)
    fill(repository / "sets/inputs", files, MB)
    support.write(repository / "sets/labels", "1\n")


def bare_grading(repository):
    began = time.perf_counter()
    for command in COMMANDS.values():
        subprocess.run(command, shell=True, cwd=repository, check=True, capture_output=True)
    return time.perf_counter() - began


def optimize(repository, sandbox):
    return envkernel.optimize(repository, **COMMANDS, **OPTIONS, agent=SUBMITTING, sandbox=sandbox)


def size_of(run):
    return sum(path.lstat().st_size for path in run.path.rglob("*"))


def main():
    sandboxes = ["bwrap", "docker"] if support.BASE_IMAGE else ["bwrap"]
    missed = False
    with tempfile.TemporaryDirectory() as name:
        os.environ.update(ENVLAB_HOME=f"{name}/runs", ENVLAB_BASE_IMAGE=support.BASE_IMAGE or "")
        repository = large_repository(Path(name, "repository"))
        give_data(repository, 1)
        small = size_of(optimize(repository, "bwrap"))
        give_data(repository, 5 * GB // MB)
        bare = median(bare_grading(repository) for _ in range(GRADINGS))
        for sandbox in sandboxes:
            run = optimize(repository, sandbox)
            seconds = json.loads(support.printed(run.path))
            added = median(seconds) - bare
            print(
                f"{sandbox}, a grading of 10,000 files with 5 GB of data: {median(seconds):.2f} s"
                f" (slowest {max(seconds):.2f} s) - its commands' {bare:.3f} s = {added:.2f} s"
                " (target: under 1 s)"
            )
            growth = size_of(run) / small
            print(
                f"{sandbox}, the run's folder with 5 GB of data and with 1 MB:"
                f" {size_of(run) / MB:.2f} MB / {small / MB:.2f} MB = {growth:.3f} (target: 1.01)"
            )
            # Docker's three containers alone take most of a second.
            missed |= (added >= 1 and sandbox == "bwrap") or growth > 1.01
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
