"""Harbor's tables, as those of our manifest."""

from typing import Any

from judge.formats.harbor.config import Collect, Environment, Healthcheck, McpServer

Table = dict[str, Any]


def resources(given: Environment, context: str = "environment") -> Table:
    """`context` is the folder to build, if no image is named."""
    return {
        **({"image": given.docker_image} if given.docker_image else {"dockerfile": context}),
        "writable": True,
        "workdir": given.workdir,
        "cpus": given.cpus,
        "memory": f"{given.memory_mb}MB" if given.memory_mb else given.memory,
        "disk": f"{given.storage_mb}MB" if given.storage_mb else given.storage or "10GB",
        "gpus": given.gpus or None,
    }


def health(given: Healthcheck | None) -> Table | None:
    return _in_our_words(given) if given else None


def collect(given: list[Collect]) -> list[Table]:
    return [_in_our_words(each) for each in given]


def mcp_server(given: McpServer) -> Table:
    return _in_our_words(given) | {"transport": given.transport.removeprefix("streamable-")}


def _in_our_words(given: Healthcheck | Collect | McpServer) -> Table:
    known = given.model_dump(include=set(type(given).model_fields), exclude_none=True)
    return {name.removesuffix("_sec"): value for name, value in known.items()}
