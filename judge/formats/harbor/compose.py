"""environment/docker-compose.yaml, which Harbor merges over its own service, `main`."""

import re
from pathlib import Path
from typing import Any

from judge.formats.harbor.config import Environment
from judge.tasks.compose import CONTEXT, Compose, filled, read_compose, variables_of

FILE = "environment/docker-compose.yaml"

_CONTEXTS = (".", "./", CONTEXT)
_DOCKERFILES = ("Dockerfile", "./Dockerfile")
_READ = {
    *("build", "image", "command", "volumes", "network_mode"),
    *("environment", "working_dir", "deploy", "cpus", "mem_limit"),
}
_WITHOUT_EFFECT = {
    *("depends_on", "shm_size", "expose", "ports", "pull_policy"),
    *("tty", "stdin_open", "init", "stop_grace_period"),
}
"""`main` waits for every service anyway, and its /dev/shm is as large as its memory."""

# Earlier versions of Harbor took a task's file in place of their own, so many tasks repeat it.
_OWN_IMAGES = ("${MAIN_IMAGE_NAME}", "${PREBUILT_IMAGE_NAME}")
_OWN_LIMITS = ("${CPUS}", "${MEMORY}")
_OWN_PATHS = {
    "TEST_DIR": "/tests",
    "ENV_AGENT_LOGS_PATH": "/logs/agent",
    "ENV_VERIFIER_LOGS_PATH": "/logs/verifier",
    "ENV_ARTIFACTS_PATH": "/logs/artifacts",
}
_OWN_MOUNT = re.compile(r"\$\{HOST_(AGENT_LOGS|VERIFIER_LOGS|ARTIFACTS)_PATH\}:\$\{ENV_\1_PATH\}")
_IDLING = re.compile(r"""(\S*sh -c )?(["']?)(sleep infinity|tail -f /dev/null)\2""")


def compose_of(folder: Path) -> Compose | None:
    """Raises BadInput."""
    return read_compose(folder / FILE) if (folder / FILE).exists() else None


def merged(given: Environment, compose: Compose) -> Environment:
    """With what the file says of `main`. Raises BadInput."""
    _vet(compose)
    main = compose.main
    resources = _resources(compose)
    known = given.env | _OWN_PATHS
    workdir = main.get("working_dir") and filled(str(main["working_dir"]), known)
    changes: dict[str, Any] = {
        "docker_image": _image(given, compose),
        "gpus": max(given.gpus, _gpus(resources, compose)),
        "env": _variables(compose, known) | given.env,
        "workdir": given.workdir or workdir,
        **_limits(resources, compose),
    }
    if "network_mode" in main:
        changes["network_mode"] = "no-network"
    return given.model_copy(update=changes)


def _vet(compose: Compose) -> None:
    main = compose.main
    for key in main:
        if key not in _READ | _WITHOUT_EFFECT:
            raise compose.refusal(f"services.main.{key}")
    if not _is_the_usual(main.get("build")):
        raise compose.refusal("services.main.build", "It must build environment/Dockerfile.")
    if "command" in main and not _only_idles(main["command"]):
        raise compose.refusal("services.main.command", "It may only be an endless sleep.")
    volumes = main.get("volumes") or []
    if not (isinstance(volumes, list) and all(_OWN_MOUNT.fullmatch(str(at)) for at in volumes)):
        raise compose.refusal("services.main.volumes", "They may only be Harbor's own logs.")
    if "network_mode" in main and (main["network_mode"] != "none" or compose.services):
        why = "It may only be `none`, in a file without other services."
        raise compose.refusal("services.main.network_mode", why)


def _variables(compose: Compose, known: dict[str, str]) -> dict[str, str]:
    given = variables_of(compose.main, compose)
    for name, text in given.items():
        if "$${" in text:  # In a task, ${NAME} always asks for the host's.
            raise compose.refusal(f"services.main.environment.{name}", "It may not hold `$${`.")
    return {name: filled(text, known) for name, text in given.items()}


def _is_the_usual(build: object) -> bool:
    given = dict(build) if isinstance(build, dict) else {"context": build or "."}
    is_here = given.pop("context", ".") in _CONTEXTS
    return is_here and given.pop("dockerfile", "Dockerfile") in _DOCKERFILES and not given


def _only_idles(command: object) -> bool:
    words = command if isinstance(command, list) else [command]
    return bool(_IDLING.fullmatch(" ".join(map(str, words))))


def _image(given: Environment, compose: Compose) -> str | None:
    """Where a Dockerfile is built, `image` only names the result."""
    name = compose.main.get("image")
    if name is None or name == "${PREBUILT_IMAGE_NAME}":
        return given.docker_image
    is_built = "build" in compose.main or not given.docker_image
    if is_built and compose.file.with_name("Dockerfile").exists():
        return None
    if name in _OWN_IMAGES:
        return given.docker_image
    if not isinstance(name, str) or "$" in name:
        raise compose.refusal("services.main.image", "It must be a name, without variables.")
    return name


def _resources(compose: Compose) -> dict[str, Any]:
    deploy = _table(compose, compose.main.get("deploy"), "deploy", "resources")
    return _table(compose, deploy.get("resources"), "deploy.resources", "limits", "reservations")


def _table(compose: Compose, value: object, key: str, *known: str) -> dict[str, Any]:
    table = compose.table(value or {}, f"services.main.{key}")
    if others := sorted(table.keys() - set(known)):
        raise compose.refusal(f"services.main.{key}.{others[0]}")
    return table


def _limits(resources: dict[str, Any], compose: Compose) -> dict[str, Any]:
    """They replace those of task.toml."""
    limits = _table(compose, resources.get("limits"), "deploy.resources.limits", "cpus", "memory")
    cpus = limits.get("cpus", compose.main.get("cpus"))
    memory = limits.get("memory", compose.main.get("mem_limit"))
    changes: dict[str, Any] = {}
    if cpus and cpus not in _OWN_LIMITS:
        if not re.fullmatch(r"\d*\.?\d+", str(cpus)):
            raise compose.refusal("services.main.cpus", f"{cpus!r:.80} is not a number.")
        changes["cpus"] = float(cpus)
    if memory and memory not in _OWN_LIMITS:
        changes["memory"] = f"{memory}B" if str(memory).isdigit() else str(memory)
        changes["memory_mb"] = None
    return changes


def _gpus(resources: dict[str, Any], compose: Compose) -> int:
    """A reservation of all of a machine's GPUs gets one."""
    key = "deploy.resources.reservations"
    match _table(compose, resources.get("reservations"), key, "devices").get("devices"):
        case None:
            return 0
        case [{**device}] if "gpu" in str(device.get("capabilities")):
            if "device_ids" not in device:
                count = device.get("count", "all")
                return count if isinstance(count, int) and count >= 0 else 1
    raise compose.refusal(f"services.main.{key}", "It may only reserve a count of GPUs.")
