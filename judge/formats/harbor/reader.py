"""Write one of Harbor's tasks as an ordinary one."""

import shutil
from pathlib import Path

from judge.errors import BadInput, suggest
from judge.formats.harbor import tables
from judge.formats.harbor.compose import FILE, compose_of, merged
from judge.formats.harbor.config import NAME, Config, Environment, read_config, refuse_any
from judge.formats.harbor.keys import model_keys
from judge.formats.harbor.notes import notes_on, notes_on_the_container
from judge.formats.harbor.verifier import Verifier, verifier_of
from judge.formats.harbor.work import write_steps, write_whole
from judge.formats.source import Source, require
from judge.tasks.compose import Compose
from judge.tasks.container import MAIN, STEPS
from judge.tasks.draft import Draft
from judge.tasks.manifest import CONTAINER

EXPECTS = "instruction.md, task.toml, environment/Dockerfile and tests/test.sh"

_TO_LOAD_THE_COPY_S = 600
_LOGS = ["/logs/agent", "/logs/artifacts", "/logs/verifier"]
_FOR_THE_SOLUTION = {"DEBIAN_FRONTEND": "noninteractive"}


def fits(folder: Path) -> bool:
    return (folder / "task.toml").is_file() or (folder / "tests/test.sh").is_file()


def write(source: Source, draft: Draft) -> None:
    """The keys keep their order, which is a part of the digest that stored runs have."""
    folder = source.folder
    config = read_config(folder)
    refuse_any(folder, {"environment.tpu": config.environment.tpu})
    compose = compose_of(folder)
    if compose:
        config.environment = merged(config.environment, compose)
    given = config.environment
    keys = model_keys(given.env)
    given.env = {name: text for name, text in given.env.items() if name not in keys}
    has_services = bool(compose and compose.services)
    verifier = verifier_of(config, folder)
    _require_services(config, verifier, compose, folder)
    if config.steps:
        work = write_steps(config, folder, draft)
    else:
        work = write_whole(config, verifier, folder, draft)
    files = _copy_environment(given, folder, draft, has_services)
    environment = tables.resources(given)
    limit_s = work.tests_s + _TO_LOAD_THE_COPY_S
    limit_s += sum(each.timeout_sec for each in config.verifier.collect)
    passing = 1.0 if config.raw_metric is None else None
    draft.manifest(
        folder.name,
        direction="maximize",
        submit=[CONTAINER, STEPS] if work.steps else [CONTAINER],
        score={"baseline": 0.0, "best_known": 1.0, "pass": passing},
        budget={"time": work.time_s},
        environment=environment | {"user": config.agent.user, "variables": given.env},
        candidate=verifier.candidate,
        judge={"timeout": limit_s, "max_submission": environment["disk"], "requirements": []},
        origin={
            "format": NAME,
            "digest": source.digest,
            "waives": ["isolation", "score-channel", "validity"],
            "notes": notes_on(config),
        },
        container={
            "entrypoint": True,
            "live": True,
            "health": tables.health(given.healthcheck),
            "collect": tables.collect(config.verifier.collect),
            "separate": verifier.separate,
            "skills": given.skills_dir,
            "mcp_servers": list(map(tables.mcp_server, given.mcp_servers)),
            "compose": FILE if has_services else None,
            "folders": _LOGS,
            "overlaid": ["/tests"],
            "files": files,
            "unused": work.unused,
            "steps": work.steps,
            "solution_variables": _FOR_THE_SOLUTION | config.solution.env,
            "notes": notes_on_the_container(config, folder, compose, keys),
        },
    )


def _require_services(
    config: Config, verifier: Verifier, compose: Compose | None, folder: Path
) -> None:
    named = [each.service for each in config.verifier.collect]
    if verifier.separate:
        named += [each.get("service", MAIN) for each in verifier.separate["artifacts"]]
    known = [MAIN, *(compose.services if compose else ())]
    for name in named:
        if name not in known:
            raise BadInput(f"{folder}: there is no service '{name}'. {suggest(name, known)}")


def _copy_environment(
    given: Environment, folder: Path, draft: Draft, has_services: bool
) -> str | None:
    """Returns the copy's name, if it holds files for the working folder of a prebuilt image."""
    context = folder / "environment"
    if not given.docker_image:
        require(context / "Dockerfile", NAME)
    defines_an_image = (context / "Dockerfile").exists() or (folder / FILE).exists()
    has_files = not defines_an_image and any(context.glob("*"))
    if has_files or has_services or not given.docker_image:
        shutil.copytree(context, draft.folder / "environment", symlinks=True)
    return "environment" if has_files else None
