"""A Python environment: EnvLab's own, one that a task names, or an image's."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, Self

from envkernel.sandbox import python_facts
from judge.errors import BadInput
from judge.progress import Log

OLDEST = (3, 10)
"""The oldest Python that runs the kernel and the judge's harness."""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: str
    system: str
    machine: str
    glibc: str
    """Empty where there is another C library."""
    prefixes: Sequence[str]
    site_folders: Sequence[str]
    packages: Mapping[str, str]
    editable: Sequence[str] = ()
    """The folders and modules of packages that are installed in place."""

    @classmethod
    @cache
    def own(cls) -> Self:
        return cls(**python_facts.describe())

    @classmethod
    def parse(cls, printed: str) -> Self | None:
        """From what python_facts.py prints. None if that is no Python, or one that is too old."""
        try:
            self = cls(**json.loads(printed.splitlines()[-1]))
        except (ValueError, IndexError, TypeError):
            return None
        return self if numbers(self.version) >= OLDEST else None

    @classmethod
    def at(cls, path: Path) -> Self:
        """Raises BadInput."""
        env = {"PATH": os.defpath, "HOME": str(Path.home())}
        env["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
        log = Log()
        try:
            argv = [str(path), "-I", python_facts.__file__]
            done = subprocess.run(argv, env=env, capture_output=True, timeout=60, input=b"")
            if found := cls.parse(done.stdout.decode(errors="replace")):
                return found
            log.add(done.stderr.decode(errors="replace"))
        except (OSError, subprocess.TimeoutExpired) as error:
            log.add(str(error))
        problem = f"{path} is not a working Python {OLDEST[0]}.{OLDEST[1]} or newer."
        raise BadInput(problem) if log.is_empty else log.failure(problem)

    @property
    def minor(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def platform(self) -> tuple[str, str, str]:
        """What a compiled package must have been built for."""
        return self.minor, self.system, self.machine

    @property
    def has_ipykernel(self) -> bool:
        return self.packages.get("ipykernel", "").startswith("7.")

    @property
    def record(self) -> dict[str, Any]:
        return {"python": self.version, "packages": dict(self.packages)}

    def can_use_builds_of(self, other: "Interpreter") -> bool:
        same_libc = bool(self.glibc) == bool(other.glibc)
        newer = numbers(self.glibc) >= numbers(other.glibc)
        return self.platform == other.platform and same_libc and newer


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part)


def folders_of(packages: Sequence[str], python: Interpreter) -> list[Path]:
    """Where packages lie on the host, if they are installed there."""
    found = (
        each for name in packages for each in distributions(name=name, path=[*python.site_folders])
    )
    tops = {
        Path(str(each.locate_file(file.parts[0]))) for each in found for file in each.files or ()
    }
    return [top for top in tops if top.name not in ("..", "__pycache__")]
