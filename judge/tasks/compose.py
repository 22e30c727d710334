"""A task's Compose file, vetted. Compose is given only what comes out of here."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from judge.errors import BadInput
from judge.tasks.container import MAIN
from judge.text import read_text

Service = dict[str, Any]

CONTEXT = "${CONTEXT_DIR}"
"""Harbor's name for the folder that holds the file."""

_HARMLESS = frozenset(
    {
        *("image", "command", "entrypoint", "environment", "working_dir", "user", "hostname"),
        *("depends_on", "healthcheck", "expose", "init", "tty", "stdin_open", "read_only"),
        *("tmpfs", "shm_size", "mem_limit", "cpus", "cap_drop", "stop_signal"),
    }
)
_PRIVILEGES = frozenset({"privileged", "cap_add", "devices", "security_opt", "sysctls", "ulimits"})
_REWRITTEN = frozenset({"build", "volumes", "ports", "container_name", "restart"})
_LONG_FORM = frozenset({"type", "read_only"})
_WITHOUT_EFFECT = frozenset({"pull_policy", "stop_grace_period"})
_VARIABLE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?)-([^$}]*)|:?\?[^$}]*)?\})")
_TEXT_SINCE_YAML_1_2 = re.compile(r"(?i)yes|no|on|off|[-+]?[\d_]+(:[0-5]?\d)+(\.[\d_]*)?")


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """PyYAML would make a boolean of `yes`, and 750 of `12:30`. Compose keeps both as text."""

    def resolve(self, kind: type[yaml.Node], value: str, implicit: object) -> Any:
        if kind is yaml.ScalarNode and _TEXT_SINCE_YAML_1_2.fullmatch(value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)


@dataclass
class Compose:
    file: Path
    main: Service = field(default_factory=dict)
    """As written. It is never given to Compose."""
    services: dict[str, Service] = field(default_factory=dict)
    """The others. In place of `build`, each has an entry in `dockerfiles`."""
    dockerfiles: dict[str, Path] = field(default_factory=dict)
    volumes: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """By which the services are reached."""
    privileges: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def refusal(self, key: str, why: str = "") -> BadInput:
        return BadInput(f"{self.file}: EnvLab does not support Compose's {key}. {why}".strip())

    def table(self, value: object, key: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise BadInput(f"{self.file}: {key} must be a table of Compose's keys and values.")
        return {str(name): each for name, each in value.items()}


def read_compose(file: Path) -> Compose:
    """Raises BadInput, naming the key."""
    try:
        data = yaml.load(read_text(file), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{file}: not valid YAML: {error}") from None
    compose = Compose(file)
    top = compose.table(data, "it")
    for key in top:
        if key not in ("services", "volumes", "version", "name") and not key.startswith("x-"):
            raise compose.refusal(key)
    for name, settings in compose.table(top.get("volumes") or {}, "volumes").items():
        if settings:  # Its driver's options could mount any folder of the host.
            raise compose.refusal(f"volumes.{name}", "A volume may have only a name.")
        if not re.fullmatch(r"\w[\w.-]*", name):  # Nor may it pass for a path, or become one.
            raise compose.refusal(f"volumes.{name}", "Its name may have letters, digits and . - _")
        compose.volumes.append(name)
    services = compose.table(top.get("services"), "services")
    compose.main = compose.table(services.pop(MAIN, None) or {}, f"services.{MAIN}")
    for name, given in services.items():
        compose.services[name] = _service(compose, name, compose.table(given, f"services.{name}"))
    return compose


def variables_of(service: Service, compose: Compose) -> dict[str, str]:
    """One that has no value asks for the host's."""
    given = service.get("environment") or {}
    if isinstance(given, list):
        pairs = (str(each).partition("=") for each in given)
        given = {name: value if equals else None for name, equals, value in pairs}
    found = {}
    for name, value in compose.table(given, "environment").items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        found[name] = f"${{{name}}}" if value is None else text
    return found


def filled(text: str, variables: Mapping[str, str], ask: Callable[[str], str] = str) -> str:
    """`ask` gets each of the other variables, as ${NAME} or ${NAME:-DEFAULT}. Raises BadInput."""
    if "${" in _VARIABLE.sub("", text):
        raise BadInput(
            f"EnvLab does not support {text!r:.80} in a Compose file. A variable may be ${{NAME}} "
            "or ${NAME:-DEFAULT}, with no other inside."
        )

    def fill(found: re.Match[str]) -> str:
        dollar, bare, braced, colon, default = found.groups()
        name = bare or braced
        if dollar:
            return dollar
        if name in variables:
            return variables[name] or (default if colon else "")
        return ask(f"${{{name}}}" if default is None else f"${{{name}:-{default}}}")

    return _VARIABLE.sub(fill, text)


def _service(compose: Compose, name: str, given: Service) -> Service:
    at = f"services.{name}"
    for key in given:
        if key not in _HARMLESS | _PRIVILEGES | _REWRITTEN | _WITHOUT_EFFECT:
            raise compose.refusal(f"{at}.{key}")
    needs = given.get("depends_on")
    if isinstance(needs, list | dict) and MAIN in needs:
        raise compose.refusal(f"{at}.depends_on", f"The services start before `{MAIN}`.")
    service = {key: value for key, value in given.items() if key in _HARMLESS | _PRIVILEGES}
    service["environment"] = variables_of(given, compose)
    compose.privileges += [f"{at}.{key}" for key in sorted(_PRIVILEGES) if _is_set(given.get(key))]
    if "build" in given:
        compose.dockerfiles[name] = _dockerfile(compose, f"{at}.build", given["build"])
    elif not isinstance(given.get("image"), str):
        raise BadInput(f"{compose.file}: {at} needs an `image` or a `build`.")
    volumes = given.get("volumes") or []
    if not isinstance(volumes, list):
        raise BadInput(f"{compose.file}: {at}.volumes must be a list.")
    service["volumes"] = [_volume(compose, f"{at}.volumes", each) for each in volumes]
    if given.get("restart") not in (None, False, "no"):
        service["restart"] = "on-failure"  # Any other would bring it back after a reboot.
    if given.get("ports"):
        compose.notes.append(
            f"The ports of the service '{name}' are not published on this machine."
        )
    aliases = list(dict.fromkeys([name, str(given.get("container_name", name))]))
    service["networks"] = {"default": {"aliases": aliases}}
    compose.names += aliases
    return service


def _is_set(value: object) -> bool:
    return bool(value) and str(value).lower() not in ("no", "off")


def _dockerfile(compose: Compose, key: str, build: object) -> Path:
    given = compose.table({"context": build} if isinstance(build, str) else build, key)
    if others := sorted(given.keys() - {"context", "dockerfile"}):
        raise compose.refusal(f"{key}.{others[0]}")
    context = _within(compose, key, str(given.get("context", ".")))
    dockerfile = _within(compose, key, str(context / str(given.get("dockerfile", "Dockerfile"))))
    if dockerfile.parent != context:
        raise compose.refusal(f"{key}.dockerfile", "It must lie at the top of its context.")
    return dockerfile


def _volume(compose: Compose, key: str, given: object) -> Service:
    """In the long form, in which no part can pass for another."""
    match given.split(":") if isinstance(given, str) else given:
        case [str(target)]:
            return {"type": "volume", "target": target}
        case [str(source), str(target), *mode] if len(mode) < 2:
            read_only = "ro" in "".join(map(str, mode)).split(",")
        case {"source": str(source), "target": str(target), **rest} if rest.keys() <= _LONG_FORM:
            read_only = _is_set(rest.get("read_only"))
        case _:
            raise compose.refusal(key, f"It cannot be {given!r:.80}.")
    if source in compose.volumes:
        return {"type": "volume", "source": source, "target": target, "read_only": read_only}
    if not source.startswith((".", CONTEXT)):
        raise compose.refusal(key, f"{source} is neither the task's file nor one of its `volumes`.")
    if not read_only:
        compose.notes.append(f"{source} is mounted read-only, so that no run can change the task.")
    path = _within(compose, key, source)
    return {"type": "bind", "source": str(path), "target": target, "read_only": True}


def _within(compose: Compose, key: str, name: str) -> Path:
    folder = compose.file.parent.resolve()
    if name == CONTEXT or name.startswith(f"{CONTEXT}/"):
        name = name.replace(CONTEXT, ".", 1)
    path = (folder / name).resolve()
    if "$" in name or not path.is_relative_to(folder) or not path.exists():
        raise compose.refusal(key, f"{name} is not a path in {folder.name}/.")
    return path
