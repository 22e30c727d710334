"""Run git, without the hooks of any repository."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from judge.errors import BadInput, LabError

ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
"""Variables for a repository of EnvLab's own, in which the user's settings have no say."""
NOBODY = {
    "GIT_AUTHOR_NAME": "EnvLab",
    "GIT_AUTHOR_EMAIL": "envlab@localhost",
    "GIT_COMMITTER_NAME": "EnvLab",
    "GIT_COMMITTER_EMAIL": "envlab@localhost",
}
"""Variables for a commit where git knows no name."""

_NAMING_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
_SETTINGS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")


class GitFailed(LabError):
    pass


def git(folder: Path, *args: str, given: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
    """What it prints. Raises GitFailed, or BadInput if there is no git."""
    usual = {name: value for name, value in os.environ.items() if name not in _NAMING_A_REPOSITORY}
    argv = ["git", "--no-optional-locks", "-C", str(folder), *_SETTINGS, *args]
    try:
        done = subprocess.run(argv, input=given, capture_output=True, env={**usual, **env})
    except FileNotFoundError:
        raise BadInput("git is not installed.") from None
    if done.returncode:
        raise GitFailed(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def try_git(folder: Path, *args: str) -> str | None:
    """What it prints, as one line; None if it fails."""
    try:
        return os.fsdecode(git(folder, *args)).removesuffix("\n")
    except GitFailed:
        return None
