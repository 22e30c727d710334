"""`make bench`: how soon the circle-packing baseline reaches its marks, by the run's own clock."""

import sys
import tempfile
import time

import envkernel

SEEDS = range(10)
MARKS = {2.63: (30, 10), 2.63598: (60, 7)}
"""For each score: the seconds that it may take, and how many seeds must reach it."""


def first_times(seed, home):
    run = envkernel.start("circle-packing", time=60, seed=seed, home=home)
    while run.status == "running" and (run.best_score or 0) < max(MARKS):
        time.sleep(0.2)
    valid = [s for s in run.stop().submissions if s["status"] == "valid" and s["source"] == "agent"]
    return {
        mark: min((s["elapsed_s"] for s in valid if s["score"] >= mark), default=float("inf"))
        for mark in MARKS
    }


def main():
    with tempfile.TemporaryDirectory() as home:
        results = [first_times(seed, home) for seed in SEEDS]
    missed = False
    for mark, (seconds, needed) in MARKS.items():
        times = [result[mark] for result in results]
        reached = sum(taken <= seconds for taken in times)
        missed |= reached < needed
        listed = " ".join(f"{taken:.1f}" for taken in times)
        print(f"{mark} within {seconds} s: {reached} of {len(times)} seeds ({listed})")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
