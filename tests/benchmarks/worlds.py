"""A world's step through `lab.world`, beside the same step and picture in this process."""

import json
import os
import sys
import tempfile
import time
from statistics import median

from speed import execute, kernel

from envkernel.grading.catalog import find_task
from judge.worlds.episode import Episode, Rules
from judge.worlds.options import WorldOptions
from judge.worlds.pictures import load_renderer, picture_of

TARGET = 1.5
STEP = """
began = time.perf_counter()
seen = lab.world.act({!r})
print(json.dumps([time.perf_counter() - began, seen.done]))
assert seen.picture
"""


def compare(name):
    """The reference's actions, in turns on both sides. The last step also waits for a verdict."""
    task = find_task(name)
    table, role = task.manifest.world, task.manifest.world.roles[0]
    os.chdir(task.hidden)
    sys.path.insert(0, str(task.hidden))
    sys.modules.pop("world", None)
    rules, renderer = Rules(table.model_dump()), load_renderer("shaded", None)
    os.environ["ENVLAB_TASK"] = name
    ours, plain = [], []
    with kernel("envkernel") as client:
        for number in range(1, 4):
            episode = Episode(rules, WorldOptions(episodes=3, steps=1).layout(0, number), {})
            execute(client, "import json, time; lab.world.reset()")
            time.sleep(2)  # The judge's next sandbox starts now.
            while role in episode.game.to_move:
                began = time.perf_counter()
                words = {each: episode.scripted(each) for each in episode.game.to_move}
                episode.move(words)
                picture_of(episode, role, renderer)
                plain.append(time.perf_counter() - began)
                took, done = json.loads(execute(client, STEP.format(words[role])))
                ours += [] if done else [took]
    ratio = median(ours) / median(plain)
    times = f"{1000 * median(ours):.1f} ms against {1000 * median(plain):.1f} ms"
    print(f"{name}: {times} over {len(ours)} steps, {ratio:.2f} times (target {TARGET})")
    return ratio <= TARGET


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ENVLAB_HOME"] = home
        met = [compare(name) for name in ("quarry-loader", "one-lane-bridge", "hide-and-seek")]
    sys.exit(not all(met))
