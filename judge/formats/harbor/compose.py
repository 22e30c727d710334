"""environment/docker-compose.yaml, which Harbor merges over its own service, `main`."""

from pathlib import Path
from typing import Any

from judge.errors import BadInput
from judge.formats.harbor.config import Environment, refuse_any
from judge.formats.source import read_data

FILE = "environment/docker-compose.yaml"

_OWN_BUILD = ({".", "./", "${CONTEXT_DIR}"}, {"Dockerfile", "./Dockerfile"})
_WITHOUT_EFFECT = ("shm_size", "expose", "pull_policy", "tty", "stdin_open")
"""/dev/shm is as large as the memory, and the others only tell Compose how to start it."""


def merged(given: Environment, folder: Path) -> Environment:
    """With what the Compose file says of `main`. Raises BadInput."""
    file = folder / FILE
    if not file.exists():
        return given
    services = _table(_table(read_data(file), file, "it").get("services"), file, "services")
    refuse_any(file, {f"Compose service '{name}'": name != "main" for name in services})
    main = _table(services.get("main") or {}, file, "services.main")
    others = main.keys() - {"build", "deploy", *_WITHOUT_EFFECT}
    refuse_any(file, {f"Compose key services.main.{key}": True for key in sorted(others)})
    refuse_any(file, {"Compose key services.main.build": not _is_the_usual(main.get("build"))})
    return given.model_copy(update={"gpus": max(given.gpus, _gpus(main.get("deploy"), file))})


def _table(value: object, file: Path, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput(f"{file}: {key} must be a table of Compose's keys and values.")
    return {str(name): each for name, each in value.items()}


def _is_the_usual(build: object) -> bool:
    """Whether it builds environment/Dockerfile, as Harbor would anyway."""
    given = dict(build) if isinstance(build, dict) else {"context": build or "."}
    contexts, dockerfiles = _OWN_BUILD
    is_here = str(given.pop("context", ".")) in contexts
    return is_here and str(given.pop("dockerfile", "Dockerfile")) in dockerfiles and not given


def _gpus(deploy: object, file: Path) -> int:
    """A reservation of all of a machine's GPUs gets one."""
    match deploy:
        case None:
            return 0
        case {"resources": {"reservations": {"devices": [{**device}], **a}, **b}, **c}:
            count = device.get("count", "all")
            is_plain = not (a or b or c or "device_ids" in device)
            if is_plain and "gpu" in str(device.get("capabilities")):
                return count if isinstance(count, int) and count >= 0 else 1
    raise BadInput(f"{file}: of Compose's services.main.deploy, EnvLab supports a count of GPUs.")
