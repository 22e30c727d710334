"""What a user should know before running one of Harbor's tasks."""

from pathlib import Path
from urllib.parse import urlsplit

from judge.formats.harbor.config import Config, Networked
from judge.tasks.compose import Compose


def notes_on(config: Config) -> list[str]:
    notes = _on_the_network(config)
    if unknown := dict.fromkeys(config.unknown_keys()):
        notes.append(f"Harbor ignores these keys, and so does EnvLab: {', '.join(unknown)}.")
    if (about := config.raw_metric) is not None:
        metric = about.get("metric") or about.get("eval_metric") or "its own metric"
        notes.append(f"The score is the reward that the tests give for {metric}. None is a pass.")
    given = config.environment
    if given.gpus and given.gpu_types:
        notes.append(f"The task was made for {' or '.join(given.gpu_types)}. It gets any GPU.")
    return notes


def notes_on_the_container(
    config: Config, folder: Path, compose: Compose | None, keys: list[str]
) -> list[str]:
    """Unlike the others, these may change without changing the task's digest."""
    notes = []
    if keys:
        notes.append(f"No model's key enters a sandbox, so these are not set: {', '.join(keys)}.")
    if compose and compose.services:
        names = ", ".join(compose.services)
        notes.append(f"Its services reach each other and the session, and nothing else: {names}.")
        notes += dict.fromkeys(compose.notes)
    if ranges := [host for host in _hosts(config) if "/" in host]:
        notes.append(f"--allow-host takes no ranges. For {', '.join(ranges)}, name each address.")
    for server in config.environment.mcp_servers:
        host = urlsplit(server.url or "").hostname or ""
        if "." in host and not host.startswith("127."):
            notes.append(f"The MCP server '{server.name}' needs --allow-host {host}")
    if (folder / "trajectory.json").exists():
        notes.append("trajectory.json is not loaded: the agent begins a new conversation.")
    return notes


def _on_the_network(config: Config) -> list[str]:
    if hosts := _hosts(config):
        return [f"The task asks for hosts. To open them: --allow-host {','.join(hosts)}"]
    given = config.environment
    is_closed = given.allow_internet is False or given.network_mode not in (None, "public")
    if is_closed and not any(each.network_mode == "public" for each in _policies(config)):
        return []
    return ["The task may expect the internet. It reaches only the hosts of --allow-host."]


def _hosts(config: Config) -> list[str]:
    hosts = (host for each in _policies(config) for host in each.allowed_hosts or ())
    return list(dict.fromkeys(hosts))


def _policies(config: Config) -> list[Networked]:
    policies = [config.environment, config.agent, config.verifier, config.verifier.environment]
    policies += [each for step in config.steps for each in (step.agent, step.verifier)]
    return [each for each in policies if each]
