"""Harbor's tasks, such as those of Terminal-Bench 2."""

import itertools
import shutil
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from judge.errors import BadInput
from judge.formats.source import Known, Source, checked, evaluator, require
from judge.tasks.draft import Draft
from judge.tasks.manifest import CONTAINER
from judge.text import read_text

NAME = "Harbor"
EXPECTS = "instruction.md, task.toml, environment/Dockerfile and tests/test.sh"

_TO_LOAD_THE_COPY_S = 600
_HOW_TO_SUBMIT = (
    "`lab submit` runs the tests on a copy of this container's files, at any time. Programs that "
    "are running are not copied.\n"
)


class _Networked(Known):
    network_mode: Literal["public", "allowlist", "no-network"] | None = None
    allowed_hosts: list[str] | None = None


class _Agent(_Networked):
    timeout_sec: PositiveFloat | None = None
    user: str | None = None


class _Verifier(_Networked):
    environment_mode: Literal["shared"] = "shared"
    timeout_sec: PositiveFloat = 600
    env: dict[str, str] = {}
    user: str | None = None


class _Environment(_Networked):
    docker_image: str | None = None
    build_timeout_sec: float | None = None
    os: Literal["linux"] = "linux"
    cpus: PositiveFloat | None = None
    memory_mb: PositiveInt | None = None
    memory: str | None = None
    storage_mb: PositiveInt | None = None
    storage: str | None = None
    gpus: int = 0
    gpu_types: list[str] | None = None
    workdir: str | None = None
    env: dict[str, str] = {}
    allow_internet: bool | None = None
    mcp_servers: list[Any] = []


class _Config(Known):
    about: Any = Field(None, alias="metadata")
    task: Any = None
    source: Any = None
    version: Any = None
    schema_version: Any = None
    artifacts: Any = None
    solution: dict[Literal["env"], dict[str, str]] = {}
    agent: _Agent = _Agent()
    verifier: _Verifier = _Verifier()
    environment: _Environment = _Environment()


def fits(folder: Path) -> bool:
    return (folder / "task.toml").is_file() or (folder / "tests/test.sh").is_file()


def write(source: Source, draft: Draft) -> None:
    folder = source.folder
    config = _config(source.folder)
    given = config.environment
    lines = read_text(require(folder / "instruction.md", NAME)).splitlines()
    brief = "\n".join(itertools.dropwhile(_is_a_canary, lines)).strip()
    draft.write("task.md", f"{brief}\n\n{_HOW_TO_SUBMIT}")
    draft.copy(require(folder / "tests/test.sh", NAME).parent, "hidden/tests")
    draft.write("hidden/evaluate.py", evaluator("harbor", timeout=config.verifier.timeout_sec))
    if (folder / "solution/solve.sh").is_file():
        draft.copy(folder / "solution", "solution")
    if not given.docker_image:
        context = require(folder / "environment/Dockerfile", NAME).parent
        shutil.copytree(context, draft.folder / "environment", symlinks=True)
    disk = f"{given.storage_mb}MB" if given.storage_mb else given.storage or "10GB"
    environment = {
        **({"image": given.docker_image} if given.docker_image else {"dockerfile": "environment"}),
        "writable": True,
        "workdir": given.workdir,
        "cpus": given.cpus,
        "memory": f"{given.memory_mb}MB" if given.memory_mb else given.memory,
        "disk": disk,
    }
    verifier = {"user": config.verifier.user, "variables": given.env | config.verifier.env}
    limit_s = config.verifier.timeout_sec + _TO_LOAD_THE_COPY_S
    draft.manifest(
        folder.name,
        direction="maximize",
        submit=[CONTAINER],
        score={"baseline": 0.0, "best_known": 1.0, "pass": 1.0},
        budget={"time": config.agent.timeout_sec},
        environment=environment | {"user": config.agent.user, "variables": given.env},
        candidate=environment | verifier,
        judge={"timeout": limit_s, "max_submission": disk, "requirements": []},
        origin={
            "format": NAME,
            "digest": source.digest,
            "waives": ["isolation", "score-channel", "validity"],
            "notes": _notes(config),
        },
    )


def _config(folder: Path) -> _Config:
    file = folder / "task.toml"
    try:
        data = tomllib.loads(read_text(file)) if file.exists() else {}
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file}: not valid TOML: {error}") from None
    if {"submission", "judge"} <= data.keys():
        raise BadInput(
            f"{file} has [submission] and [judge], as SForge's unreleased format does. EnvLab "
            "reads SForge 1.x, with BENCHMARK.yaml and a JSON file for each task."
        )
    config = checked(_Config, data, file, NAME)
    unsupported = {
        "environment.mcp_servers": config.environment.mcp_servers,
        "environment.gpus": config.environment.gpus,
        "solution.env": config.solution.get("env"),
        **{f"Compose file, {path.name}": True for path in folder.glob("environment/*compose.y*ml")},
    }
    if used := [name for name, value in unsupported.items() if value]:
        raise BadInput(f"{folder}: EnvLab does not support {NAME}'s {', nor its '.join(used)}.")
    return config


def _is_a_canary(line: str) -> bool:
    text = line.strip()
    return not text or (text.startswith(("#", "<!--")) and "canary" in text.lower())


def _notes(config: _Config) -> list[str]:
    given = config.environment
    tables = (config.environment, config.agent, config.verifier)
    if hosts := dict.fromkeys(host for each in tables for host in each.allowed_hosts or ()):
        return [f"The task asks for hosts. To open them: --allow-host {','.join(hosts)}"]
    is_closed = given.allow_internet is False or given.network_mode not in (None, "public")
    if is_closed and not any(each.network_mode == "public" for each in tables):
        return []
    return ["The task may expect the internet. It reaches only the hosts of --allow-host."]
