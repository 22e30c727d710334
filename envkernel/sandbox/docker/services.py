"""A task's other services, made ready for Compose: allowed, built and with their variables."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from envkernel.sandbox.docker import images
from envkernel.sandbox.variables import resolved
from judge.errors import BadInput
from judge.tasks.compose import Compose, Service, filled, read_compose
from judge.tasks.recipe import Recipe

CONSENT = "ENVLAB_ALLOW_COMPOSE"


@dataclass(frozen=True)
class Services:
    command: Sequence[str]
    """That of Compose."""
    definitions: Mapping[str, Service]
    volumes: Sequence[str]
    names: Sequence[str]


def require_consent(recipe: Recipe) -> None:
    """Raises BadInput."""
    assert recipe.compose
    compose = read_compose(recipe.compose)
    needed = ["network", "privileges"] if compose.privileges else ["network"]
    if set(needed) <= set(re.findall(r"\w+", os.environ.get(CONSENT, ""))):
        return
    asks = f"The task runs services on a network of its own: {', '.join(compose.services)}."
    if compose.privileges:
        asks += f" They ask for {', '.join(compose.privileges)}, which can give them this machine."
    raise BadInput(f"{asks} To allow it, set {CONSENT}={','.join(needed)}.")


def prepare(recipe: Recipe) -> Services:
    """Raises BadInput."""
    assert recipe.compose
    compose = read_compose(recipe.compose)
    variables = resolved(dict(recipe.variables))
    definitions = {name: _filled(each, variables) for name, each in compose.services.items()}
    command = _command()
    for name, service in definitions.items():
        service["environment"]["NVIDIA_VISIBLE_DEVICES"] = "void"  # They hold no lease.
        service["image"] = _image(compose, name, service, recipe)
    return Services(command, definitions, compose.volumes, compose.names)


def _image(compose: Compose, name: str, service: Service, recipe: Recipe) -> str:
    """By its id, so that Compose neither builds nor pulls."""
    if name not in compose.dockerfiles:
        return str(images.obtain(service["image"])["Id"])
    own = replace(recipe, dockerfile=compose.dockerfiles[name])
    return str(images.build_dockerfile(f"the service {name}", own)["Id"])


def _filled(value: Any, variables: Mapping[str, str]) -> Any:
    """Compose would take any variable from the host, so none is left for it to fill."""
    if isinstance(value, dict):
        return {key: _filled(each, variables) for key, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, variables) for each in value]
    if isinstance(value, str):
        return filled(value, variables, _from_the_host).replace("$", "$$")
    return value


def _from_the_host(asked: str) -> str:
    return resolved({"asked": asked})["asked"]


@cache
def _command() -> list[str]:
    if docker := shutil.which("docker"):
        asked = subprocess.run([docker, "compose", "version"], capture_output=True, timeout=60)
        if not asked.returncode:
            return [docker, "compose"]
    if standalone := shutil.which("docker-compose"):
        return [standalone]
    raise BadInput(
        "The task has services, which need Docker Compose. Install its plugin, or Debian's "
        "docker-compose."
    )
