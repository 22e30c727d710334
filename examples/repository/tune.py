"""Stand in for an agent: change one setting of train.py at a time, and keep what scores better."""

import os
import random
import re
from pathlib import Path

import lab

TRIES = 16
SETTINGS = ["FEATURES", "FREQUENCY", "LEARNING_RATE", "STEPS"]

random.seed(os.environ["ENVLAB_SEED"])
script = Path("train.py")
best_text = script.read_text()
best_score = lab.submit().score

for _ in range(TRIES):
    name = random.choice(SETTINGS)
    line, old = re.search(rf"(?m)^({name} = (.*))$", best_text).groups()
    new = float(old) * random.choice([0.5, 2, 3])
    if old.isdigit():
        new = round(new)
    script.write_text(best_text.replace(line, f"{name} = {new}"))
    verdict = lab.submit(message=f"Set {name} to {new}.")
    if verdict.score is not None and verdict.score < best_score:
        best_text = script.read_text()
        best_score = verdict.score

script.write_text(best_text)
