"""A family is a task with `[parameters]` and a generate.py. Each member is an ordinary task."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from judge.cache import cached, key_of
from judge.errors import BadInput, suggest
from judge.files import CLUTTER
from judge.tasks.digests import path_digest
from judge.tasks.task import Task
from judge.worlds.options import Value, read_pairs

GENERATOR = "generate.py"

_CALL = """
import json, pathlib, sys, generate
try:
    generate.generate(pathlib.Path.cwd(), **json.loads(sys.argv[1]))
except ValueError as error:
    sys.exit(str(error))
"""


def member_of(family: Task, text: str) -> Task:
    """`text` is like `difficulty=5,seed=2`. Raises BadInput."""
    defaults = family.manifest.parameters
    changed = {
        name: value for name, value in _read(family, text).items() if value != defaults[name]
    }
    if not changed:
        return family
    values = defaults | changed

    def generate(folder: Path) -> None:
        ignore = shutil.ignore_patterns(*CLUTTER)
        shutil.copytree(family.path, folder, ignore=ignore, dirs_exist_ok=True)
        argv = [sys.executable, "-B", "-c", _CALL, json.dumps(values)]
        env = {"PATH": os.defpath, "PYTHONUTF8": "1"}
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, input="")
        if done.returncode:
            raise BadInput(f"{family.name} cannot be made with {text}: {done.stderr.strip()}")

    member = Task.load(cached("tasks", key_of(path_digest(family.path), values), generate))
    words = [f"{name}={value}" for name, value in sorted(changed.items())]
    name = " ".join([family.name, *words]).replace("=", "-")
    manifest = member.manifest.model_copy(update={"name": name, "parameters": values})
    return replace(member, manifest=manifest, made_from=family.path, parameters=",".join(words))


def _read(family: Task, text: str) -> dict[str, Value]:
    defaults = family.manifest.parameters
    if not defaults or not (family.path / GENERATOR).is_file():
        raise BadInput(
            f"{family.name} takes no parameters: it has no [parameters] and {GENERATOR}."
        )
    try:
        given = read_pairs(text)
    except ValueError:
        raise BadInput(
            f"Write parameters like {family.name}:NAME=1,NAME=2, not {text!r}."
        ) from None
    for name, value in given.items():
        if name not in defaults:
            raise BadInput(f"{family.name} has no parameter '{name}'. {suggest(name, defaults)}")
        usual = defaults[name]
        is_int_for_float = type(value) is int and type(usual) is float
        if type(value) is not type(usual) and not is_int_for_float:
            raise BadInput(f"{family.name}: {name} must be a value like {usual!r}, not {value!r}.")
    return given
