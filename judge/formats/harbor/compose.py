"""environment/docker-compose.yaml, which Harbor merges over its own service, `main`."""

from pathlib import Path

from judge.formats.harbor.config import Environment
from judge.tasks.compose import Compose, read_compose, variables_of

FILE = "environment/docker-compose.yaml"

_CONTEXTS = (".", "./", "${CONTEXT_DIR}")
_DOCKERFILES = ("Dockerfile", "./Dockerfile")
_READ = ("build", "deploy", "environment", "working_dir")
_WITHOUT_EFFECT = ("depends_on", "shm_size", "expose", "pull_policy", "tty", "stdin_open")
"""`main` waits for every service anyway, and its /dev/shm is as large as its memory."""


def compose_of(folder: Path) -> Compose | None:
    """Raises BadInput."""
    return read_compose(folder / FILE) if (folder / FILE).exists() else None


def merged(given: Environment, compose: Compose) -> Environment:
    """With what the file says of `main`. Raises BadInput."""
    main = compose.main
    for key in main:
        if key not in (*_READ, *_WITHOUT_EFFECT):
            raise compose.refusal(f"services.main.{key}")
    if not _is_the_usual(main.get("build")):
        raise compose.refusal("services.main.build", "It must build environment/Dockerfile.")
    changes = {
        "gpus": max(given.gpus, _gpus(compose)),
        "env": variables_of(main, compose) | given.env,
        "workdir": given.workdir or main.get("working_dir"),
    }
    return given.model_copy(update=changes)


def _is_the_usual(build: object) -> bool:
    given = dict(build) if isinstance(build, dict) else {"context": build or "."}
    is_here = given.pop("context", ".") in _CONTEXTS
    return is_here and given.pop("dockerfile", "Dockerfile") in _DOCKERFILES and not given


def _gpus(compose: Compose) -> int:
    """A reservation of all of a machine's GPUs gets one."""
    match compose.main.get("deploy"):
        case None:
            return 0
        case {"resources": {"reservations": {"devices": [{**device}], **a}, **b}, **c}:
            count = device.get("count", "all")
            says_more = a or b or c or "device_ids" in device
            if not says_more and "gpu" in str(device.get("capabilities")):
                return count if isinstance(count, int) and count >= 0 else 1
    raise compose.refusal("services.main.deploy", "It may only reserve a count of GPUs.")
