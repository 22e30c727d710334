"""`make bench`: EnvLab beside what it must not be much slower than, as ratios from one run.

Each pair is measured in turns, so that a change in the machine's load falls on both sides.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from statistics import median

from jupyter_client.manager import start_new_kernel

from judge.tasks.catalog import BUNDLED

TASK = BUNDLED / "circle-packing"
# A new answer each time, so that nothing is saved by having stored it before.
SUBMIT = """
answer["radii"][0] *= 0.999
json.dump(answer, open("solution.json", "w"))
began = time.perf_counter()
verdict = lab.submit()
took = time.perf_counter() - began
assert verdict.status == "valid"
print(took)
"""


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def execute(client, code):
    printed = []
    reply = client.execute_interactive(
        code, output_hook=lambda message: printed.append(message["content"].get("text", ""))
    )
    assert reply["content"]["status"] == "ok", reply["content"]
    return "".join(printed)


@contextmanager
def kernel(name):
    manager, client = start_new_kernel(kernel_name=name, stderr=subprocess.DEVNULL)
    try:
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def bare_python():
    return timed(lambda: subprocess.run([sys.executable, "-c", "pass"], check=True))


def submit():
    with kernel("envkernel") as client:
        answer = (TASK / "solution/solution.json").read_text()
        execute(client, f"import json, time\nanswer = json.loads({answer!r})")
        for _ in range(40):
            time.sleep(0.15)
            python = bare_python()
            time.sleep(0.15)
            yield float(execute(client, SUBMIT)), python


def cell():
    def hundred(client):
        times = [timed(lambda: execute(client, "x = 1 + 1; x")) for _ in range(100)]
        time.sleep(0.1)  # Let the supervisor finish recording, not at the other side's cost.
        return sum(times) / len(times)

    with kernel("envkernel") as ours, kernel("python3") as plain:
        for _ in range(20):
            yield hundred(ours), hundred(plain)


def kernel_start():
    def start(name):
        began = time.perf_counter()
        with kernel(name) as client:
            execute(client, "1")
            return time.perf_counter() - began

    for _ in range(25):
        yield start("envkernel"), start("python3")


BENCHMARKS = [
    (submit, "lab.submit(), against python -c pass", 1.0),
    (cell, "a cell, against plain ipykernel", 1.15),
    (kernel_start, "kernel start with a task, against plain ipykernel", 1.7),
]


def main():
    missed = False
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(ENVLAB_HOME=home, ENVLAB_TASK=str(TASK))
        # EnvLab's kernel keeps its history in memory. Without this, the plain one would not.
        os.environ["IPYTHONDIR"] = home
        os.mkdir(f"{home}/profile_default")
        with open(f"{home}/profile_default/ipython_config.py", "w") as config:
            config.write("c.HistoryManager.hist_file = ':memory:'")
        for measure, name, target in BENCHMARKS:
            ours, theirs = map(median, zip(*measure(), strict=True))
            missed |= ours / theirs > target
            print(
                f"{name}: {ours * 1000:.2f} ms / {theirs * 1000:.2f} ms"
                f" = {ours / theirs:.2f} (target: at most {target})"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
