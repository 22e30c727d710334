"""Seeded bad nights: the provider fails, the disk fills, a job hogs memory and processes die.

`make soak` plays twenty. Each must end as if none of that had happened.
"""

import itertools
import json
import operator
import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

import envkernel
from proposals import idea, propose
from scripted import Reply
from support import BIN, command_of, descendants, events, fill, query, until, write

SEEDS = range(20) if os.environ.get("SOAK") else [3]
AGENTS = [
    ("builtin", "openai/m"),
    ("claude-code", "anthropic/claude-sonnet-4-5"),
    ("codex", "openai/gpt-5"),
]
PRICE = 3, 15, 0.3, 3.75
PASSING = [
    Reply("Overloaded", status=529),
    Reply("Slow down", status=429, headers={"retry-after": "1"}),
    Reply("Forbidden", status=403),
    Reply(raw=b"<html>Back soon</html>", headers={"content-type": "text/html"}),
    Reply(silence="closed"),
    Reply(silence="pings"),
]
SPEND_LIMIT = Reply("You have reached your specified API usage limits.", status=400)
HOG = "python -c 'import time; hog = b\"x\" * 1500_000_000; time.sleep(60)'"
VICTIMS = {
    "supervisor": ["envkernel.supervisor"],
    "launcher": ["bin/envlab"],
    "agent": ["envkernel.kernel", "/claude", "/codex"],
    "judge": ["judge.harness"],
    "protocol": ["envkernel.protocols"],
}

# One step of any stage. It writes down each verdict as it hears it, and says when it has done all.
STEP = f"""
    echo Ready. > summary.md; {propose(idea("a"), idea("b"))}
    case $ENVLAB_STAGE in prepare | propose) echo STAGE-$((1))-DONE; exit; esac
    answer=$((RANDOM + 42)); echo $answer > answer.json
    verdict=$(lab submit --json) && echo "[$answer, $verdict]" >> heard
    [ $(wc -l < heard) -ge STEPS ] && echo STAGE-$((1))-DONE
"""


class Provider:
    """A model that works each stage to its end, behind an API that fails when told to."""

    def __init__(self):
        self.faults = []
        self.is_over_its_limit = False
        self.hogs = 0
        self.steps_allowed = 0
        """It idles once they are used, so that the run cannot end before its faults have come."""
        self.billed = {}
        """Dollars, by the count of input tokens, which no two answers share."""
        self._counts = itertools.count(100)

    def __call__(self, request):
        if self.is_over_its_limit:
            return SPEND_LIMIT
        with suppress(IndexError):
            return self.faults.pop()
        tokens = next(self._counts), 50, 20_000, 0
        self.billed[tokens[0]] = sum(map(operator.mul, tokens, PRICE)) / 1e6
        if "STAGE-1-DONE" in request.conversation:
            return Reply("Done.", tokens=tokens)
        if self.hogs:
            self.hogs -= 1
            return Reply(shell=HOG, tokens=tokens)
        if self.steps_allowed <= 0:
            return Reply(shell="sleep 0.5", tokens=tokens)
        self.steps_allowed -= 1
        return Reply(shell="bash step.sh", tokens=tokens)


class Night:
    def __init__(self, chance, provider, disk, command):
        self.chance = chance
        self.provider = provider
        self.disk = disk
        self.holder = self._launch(*command)
        self.run = envkernel.Run(until(lambda: list(disk.glob("[0-9]*")))[0])

    def _launch(self, *command):
        return subprocess.Popen([BIN / "envlab", *map(str, command)], stdout=subprocess.DEVNULL)

    @property
    def is_over(self):
        return self.holder.poll() is not None

    def work_a_while(self):
        """Until the model has answered once more."""
        before = len(self.provider.billed)
        self.provider.steps_allowed += 2
        until(lambda: len(self.provider.billed) > before or self.is_over, seconds=120)
        time.sleep(self.chance.uniform(0, 0.4))

    def resume_if_stopped(self):
        with suppress(subprocess.TimeoutExpired):
            self.holder.wait(1)
        if self.run.status == "running" and not self.is_over:
            return
        self.holder.wait(60)
        until(lambda: not descendants(), seconds=30)
        row = self.run.summary()
        if row["status"] != "finished":
            assert row["fault"], row["reason"]
            self.holder = self._launch("resume", self.run.id)
            until(lambda: self.run.summary()["resumes"] > row["resumes"])

    def outage(self):
        self.provider.faults += self.chance.sample(PASSING, 2)
        until(lambda: not self.provider.faults or self.is_over)

    def spend_limit(self):
        self.provider.is_over_its_limit = True
        self.holder.wait(120)
        self.provider.is_over_its_limit = False

    def memory_hog(self):
        while not self.has_noticed("The memory limit"):  # An earlier fault may yet end the run.
            self.provider.hogs = 1
            until(lambda: self.has_noticed("The memory limit") or self.is_over)
            self.resume_if_stopped()

    def full_disk(self):
        fill(self.disk)
        with suppress(subprocess.TimeoutExpired):
            self.holder.wait(self.chance.uniform(2, 8))
        (self.disk / "filler").unlink()

    def kill(self):
        words = VICTIMS[self.chance.choice(list(VICTIMS))]
        for process in descendants():
            line = command_of(process) or [""]
            if not line[0].endswith("bwrap") and any(word in " ".join(line) for word in words):
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
                return

    def has_noticed(self, words):
        return any(words in event["text"] for event in events(self.run.path, "notice"))


@pytest.mark.timeout(900)
@pytest.mark.usefixtures("own_clis")
@pytest.mark.parametrize("small_disk", ["400m"], indirect=True)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_bad_night_ends_as_a_good_one(seed, task, model, small_disk):
    chance = random.Random(seed)
    agent, name = AGENTS[seed % 3]
    has_rounds = seed % 2 == 1
    steps = 3 if has_rounds else 14
    write(task / "public/step.sh", STEP.replace("STEPS", str(steps)))
    provider = model.otherwise = Provider()
    command = ["run", task, "--agent", agent, "--model", name, "--price", ",".join(map(str, PRICE))]
    command += ["--time", "12h", "--memory", "900MB", "--stall", "3s", "-p", "keep_going", "false"]
    command += ["--rounds", 2, "--approaches", 2] if has_rounds else []

    night = Night(chance, provider, small_disk, command)
    faults = [
        night.outage,
        night.spend_limit,
        night.memory_hog,
        night.full_disk,
        night.kill,
        night.kill,
    ]
    for fault in chance.sample(faults, len(faults)):
        night.work_a_while()
        assert night.run.status != "finished", "the night was too short for all of its faults"
        fault()
        night.resume_if_stopped()
    provider.steps_allowed = 1000
    for _ in range(3):  # A fault can take a while to end the run.
        night.holder.wait(600)
        night.resume_if_stopped()

    until(lambda: not descendants(), seconds=30)
    assert night.run.status == "finished"
    assert query("SELECT status, count(*) FROM sessions GROUP BY ALL") == [
        ("finished", 7 if has_rounds else 1)
    ]
    assert [
        event for event in events(night.run.path, "session_ended") if event["status"] == "failed"
    ] == []
    assert night.has_noticed("The memory limit")
    require_every_verdict(night.run, steps * (4 if has_rounds else 1))
    require_the_endpoints_cost(night.run, provider.billed)


def require_the_endpoints_cost(run, billed):
    """An answer that a kill or a stop has cut off brought no count, and must have an estimate."""
    counted = dict(query("SELECT input_tokens, cost_usd FROM usage WHERE NOT estimated"))
    ((estimates,),) = query("SELECT count(*) FROM usage WHERE estimated")
    assert len(billed.keys() - counted.keys()) <= estimates
    assert sum(counted.values()) == pytest.approx(sum(map(billed.get, counted)), rel=0.01)
    row = run.summary()
    assert row["cost_usd"] - row["estimated_usd"] == pytest.approx(sum(counted.values()))
    total = sum(billed.values())
    print(
        f"{row['resumes']} resumes, {estimates} estimates, ${row['cost_usd']:.4f} of ${total:.4f}"
    )


def require_every_verdict(run, at_least):
    sent = [event["seq"] for event in events(run.path, "submitted")]
    assert sorted(event["submission"] for event in events(run.path, "graded")) == sent
    recorded = {(each["session"], each["number"]): each["score"] for each in run.submissions}
    heard = 0
    for file in run.path.glob("sessions/*/workspace/heard"):
        for line in re.findall(r"(?m)^\[.*\]$", file.read_text()):
            _, verdict = json.loads(line)
            assert recorded[file.parents[1].name, verdict["number"]] == verdict["score"]
            heard += 1
    assert heard >= at_least
