"""The libraries that a Python finds only through LD_LIBRARY_PATH, as a cluster's modules do."""

import json
import os
import re
import subprocess
from pathlib import Path

from envkernel.sandbox.interpreter import Interpreter
from judge.cache import cached, key_of

FOLDER = "/opt/envlab/libraries"


def found_by_search_path(python: Interpreter) -> dict[str, Path]:
    """By the names that they are asked for under. Never whole folders: those may be the user's."""
    search_path = os.environ.get("LD_LIBRARY_PATH", "")
    if not search_path.strip(":"):
        return {}

    def find(folder: Path) -> None:
        programs = [python.executable]
        for prefix in python.prefixes:
            programs += map(str, Path(prefix).glob(f"lib*/python{python.minor}/lib-dynload/*.so"))
        usual = _loaded_by(programs, "")
        found = _loaded_by(programs, search_path)
        special = {name: path for name, path in found.items() if usual.get(name) != path}
        (folder / "found.json").write_text(json.dumps(special))

    key = key_of(python.executable, python.version, search_path)
    found = json.loads((cached("libraries", key, find) / "found.json").read_text())
    return {name: Path(path).resolve() for name, path in found.items() if os.path.exists(path)}


def _loaded_by(programs: list[str], search_path: str) -> dict[str, str]:
    env = {"PATH": os.defpath, "LD_LIBRARY_PATH": search_path}
    try:
        done = subprocess.run(["ldd", *programs], env=env, capture_output=True, text=True)
    except FileNotFoundError:
        return {}
    return dict(re.findall(r"(?m)^\s+([^/\s]+) => (/.*) \(0x", done.stdout))
