"""GPU leases, with stand-in device files."""

import asyncio
import os
import signal

import pytest

import envkernel
from envkernel.sandbox.gpus import find_gpus, lease
from support import WAIT_FOR, events, make_notebook, make_task, printed, release, until

SEES = "ls /dev | grep nvidia | xargs echo sees"
ON_GPU = f"""
    import glob, os

    def evaluate(submission):
        from judge import Score
        theirs = submission.run(["sh", "-c", "{SEES}"]).stdout.strip()
        return Score(0, f"{{glob.glob('/dev/nvidia[0-9]')}}, {{theirs}}")
"""


@pytest.mark.anyio
@pytest.mark.usefixtures("devices")
async def test_leases_go_in_order_and_a_large_one_is_not_passed_over():
    gpus, order = find_gpus(), []

    async def hold(name, count, waits):
        async with lease(gpus, count, waits.set) as taken:
            order.append((name, len(taken)))
            await asyncio.sleep(0.06)

    async with lease(gpus, 1):
        holders = []
        for name, count in ("both", 2), ("gone", 2), ("one", 1):
            holders.append(asyncio.create_task(hold(name, count, waits := asyncio.Event())))
            await waits.wait()
        holders.pop(1).cancel()
    await asyncio.gather(*holders)
    assert order == [("both", 2), ("one", 1)]


@pytest.mark.usefixtures("devices")
def test_only_a_leased_command_and_the_judge_have_a_gpu(backend, tmp_path):
    task = make_task(tmp_path / "task", ON_GPU, "[environment]\ngpus = 1\n[judge]\ngpus = 1")
    cells = [
        f"!{SEES}",
        f"!mkdir in; cd in; X=5 lab gpu -- sh -c '{SEES}; echo $X $1 >../answer.json' sh --help",
        "r = lab.gpu('cat answer.json; lab submit'); print(r.returncode, r.devices, r.stdout[0])",
        "print(lab.submit().feedback)",
        "%gpu lab gpu true 2>&1 && echo never",
        "!lab gpu 'seq 3000000; printf \"\\377\"' | cksum; (seq 3000000; printf '\\377') | cksum",
    ]
    run = envkernel.run(task, agent=make_notebook(tmp_path / "a.ipynb", *cells))
    *lines, relayed, direct = printed(run.path).replace("\r", "").splitlines()
    assert relayed == direct
    assert lines == [
        *("sees", "sees nvidia0 nvidiactl", "5 --help"),
        "lab: The judge may need this GPU. Submit once the command has ended.",
        *("1 ['/dev/nvidia0'] 5", "['/dev/nvidia0'], sees nvidia0 nvidiactl"),
        "lab: This command has its GPU already. Just use it.",
    ]


def test_runs_share_a_gpu_and_a_dead_holder_frees_it(devices, tmp_path, monkeypatch):
    monkeypatch.setenv("ENVLAB_GPUS", str(devices[1]))
    task = make_task(tmp_path / "task", ON_GPU, "[environment]\ngpus = 1\n[judge]\ntimeout = 1")
    hold = "lab gpu -- sh -c 'echo has; sleep 600'"
    first = envkernel.start(task, agent=f"cmd:{hold}")
    until(lambda: printed(first.path) == "has\n")
    wait = WAIT_FOR.format("go")
    second = envkernel.start(task, agent=f"cmd:{hold} & {wait}; kill -9 $!; {WAIT_FOR.format('x')}")
    until(lambda: printed(second.path) == "lab: waiting for a GPU\n")
    third = envkernel.start(task, agent="cmd:touch answer.json; lab submit")
    until(lambda: events(third.path, "submitted"))

    os.kill(events(first.path)[0]["pid"], signal.SIGKILL)
    until(lambda: "has" in printed(second.path))
    until(lambda: events(third.path)[-1]["elapsed_s"] > 3.5)  # Waiting is no time-out.
    assert third.submissions == []
    release(second, "go")
    assert third.wait().submissions[0]["feedback"] == "[], sees nvidia1 nvidiactl"
    assert second.status == "running"
    second.stop()


@pytest.mark.parametrize(("given", "words"), [("", "offers 0"), ("77", "names /dev/nvidia77")])
def test_a_task_that_needs_a_gpu_is_refused_without_one(tmp_path, monkeypatch, given, words):
    monkeypatch.setenv("ENVLAB_GPUS", given)
    with pytest.raises(envkernel.BadInput, match=words):
        envkernel.grade(make_task(tmp_path / "task", toml="[judge]\ngpus = 1"), tmp_path)
