"""Stand in for an agent: try a grid of settings in train.py, and keep the one that scores best."""

import itertools
import re
from pathlib import Path

import lab

GRID = {"FEATURES": [40, 80], "FREQUENCY": [1.0, 2.0], "LEARNING_RATE": [1.0, 3.0, 9.0]}

script = Path("train.py")
start = script.read_text()
scores = {}

for values in itertools.product(*GRID.values()):
    text = start
    settings = [f"{name} = {value}" for name, value in zip(GRID, values, strict=True)]
    for name, setting in zip(GRID, settings, strict=True):
        text = re.sub(rf"(?m)^{name} = .*$", setting, text)
    script.write_text(text)
    verdict = lab.submit(message=f"Set {', '.join(settings)}.")
    if verdict.score is not None:
        scores[text] = verdict.score

script.write_text(min(scores, key=scores.get, default=start))
