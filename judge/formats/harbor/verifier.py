"""Where the tests run: in a copy of the agent's container, or in a separate one."""

from pathlib import Path
from typing import NamedTuple

from judge.errors import BadInput
from judge.formats.harbor import tables
from judge.formats.harbor.config import NAME, Artifact, Config, refuse_any
from judge.formats.source import checked
from judge.tasks.container import MAIN

_ALWAYS = "/logs/artifacts"


class Verifier(NamedTuple):
    candidate: tables.Table
    separate: tables.Table | None
    has_tests: bool
    """Whether its image holds them already."""


def verifier_of(config: Config, folder: Path) -> Verifier:
    """Raises BadInput."""
    verifier = config.verifier
    agents = config.environment
    if not verifier.is_separate:
        if verifier.environment:
            raise BadInput(f"{folder}: a shared verifier cannot have [verifier.environment].")
        own = {"user": verifier.user, "variables": agents.env | verifier.env}
        return Verifier(tables.resources(agents) | own, None, has_tests=False)
    given = verifier.environment or agents
    used = {
        "Compose file for a verifier": (folder / "tests/docker-compose.yaml").exists(),
        "verifier.environment.tpu": given.tpu,
    }
    refuse_any(folder, used)
    named = verifier.environment and verifier.environment.docker_image
    has_tests = bool(named) or (folder / "tests/Dockerfile").is_file()
    image = named if has_tests else agents.docker_image
    context = "hidden/tests" if has_tests else "environment"
    candidate = tables.resources(given.model_copy(update={"docker_image": image}), context)
    candidate |= {"user": verifier.user, "variables": given.env | verifier.env}
    separate = {
        "has_own_image": has_tests,
        "artifacts": [{"path": _ALWAYS}, *_artifacts(config.artifacts, folder / "task.toml")],
        "health": tables.health(given.healthcheck),
    }
    return Verifier(candidate, separate, has_tests)


def _artifacts(given: object, file: Path) -> list[tables.Table]:
    if not isinstance(given, list | None):
        raise BadInput(f"{file}: artifacts must be a list of paths or tables.")
    found = []
    for each in given or ():
        artifact = checked(
            Artifact, {"source": each} if isinstance(each, str) else each, file, NAME
        )
        service = artifact.service or MAIN
        found.append({"path": artifact.source, "exclude": artifact.exclude, "service": service})
    return found
