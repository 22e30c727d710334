"""The connection to the Docker engine, and what to do when there is none."""

import logging
import os
import platform
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import docker
from docker.credentials import StoreError
from docker.errors import APIError, DockerException

from envkernel.sandbox.base import SandboxError

log = logging.getLogger("envlab")

LABEL = "envlab"
"""On every container, image and volume that EnvLab makes."""
KEEPER = "envlab.keeper"
"""On a container that must be saved before it is removed."""
FAULTS = (DockerException, OSError)

_OWNER = "envlab.owner"
_INSTALL = "Install Docker Engine or Docker Desktop, or set DOCKER_HOST to the socket of yours."


class Finished(NamedTuple):
    returncode: int
    stdout: str
    stderr: str


class Engine:
    def __init__(self) -> None:
        try:
            self.api = docker.from_env(timeout=20).api
            self.info = self.api.info()
        except FAULTS as error:
            raise SandboxError(_explain(error)) from None
        self.api.timeout = 600
        if self.api.base_url != "http+docker://localhost":
            raise SandboxError(
                f"The Docker engine at {self.api.base_url} is not on a Unix socket. EnvLab mounts "
                "this machine's folders, so it needs an engine here. Unset DOCKER_HOST."
            )
        if not (self.info.get("MemoryLimit") and self.info.get("PidsLimit")):
            raise SandboxError(
                "This Docker engine cannot limit memory and processes. Turn on the memory and "
                "pids controllers of cgroups; a rootless engine needs cgroups v2 and systemd."
            )
        with suppress(*FAULTS):
            self._sweep()

    @property
    def is_podman(self) -> bool:
        return "BuildahVersion" in self.info

    @property
    def user(self) -> tuple[int, int]:
        """The ids with which a container's files belong to the user."""
        rootless = any("rootless" in option for option in self.info.get("SecurityOptions") or ())
        return (0, 0) if rootless else (os.getuid(), os.getgid())

    def create(self, image: str, argv: Sequence[str], host: dict[str, Any], **options: Any) -> str:
        """A container that runs `argv`, whatever the image says, and has no network unasked."""
        created = self.api.create_container(
            image,
            entrypoint=list(argv),
            labels=own_labels() | options.pop("labels", {}),
            host_config=self.api.create_host_config(**{"network_mode": "none", **host}, init=False),
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,  # Those variables may hold passwords.
            **options,
        )
        return str(created["Id"])

    def run(
        self,
        image: str,
        argv: Sequence[str],
        mounts: Sequence[Any] = (),
        archive: BinaryIO | None = None,
        user: str = "0:0",
    ) -> Finished:
        """Run a command to its end. The archive is unpacked at / beforehand."""
        host = {"mounts": list(mounts), "log_config": {"type": "json-file"}}
        container = self.create(image, argv, host, user=user, working_dir="/")
        try:
            if archive:
                self.api.put_archive(container, "/", archive)
            self.api.start(container)
            status = self.api.wait(container, timeout=600)["StatusCode"]
            logs = (self.api.logs(container, stdout=out, stderr=not out) for out in (True, False))
            return Finished(status, *(each.decode(errors="replace") for each in logs))
        finally:
            self.remove(container)

    def remove(self, container: str) -> None:
        """Return once its processes are dead. It may be gone, or going, already."""
        try:
            self.api.remove_container(container, force=True, v=True)
        except FAULTS as error:
            if getattr(error, "status_code", None) not in (404, 409):
                log.warning("Docker did not confirm that a container has ended: %s", error)

    def _sweep(self) -> None:
        """An owner that is killed between making a container and starting it leaves one."""
        idle = {"label": _OWNER, "status": ["created", "exited"]}
        for each in self.api.containers(all=True, filters=idle):
            is_old = time.time() - each["Created"] > 10
            if is_old and is_orphan(each) and KEEPER not in each["Labels"]:
                self.remove(each["Id"])


@cache
def engine() -> Engine:
    """Raises SandboxError, saying how to fix it."""
    return Engine()


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise SandboxError(
            f"Docker's credential helper failed: {error}\nPut it on PATH, or take `credsStore` "
            "and `credHelpers` out of ~/.docker/config.json."
        ) from None
    except FAULTS as error:
        raise SandboxError(f"Docker could not {doing}: {words_of(error)}") from None


def own_labels() -> dict[str, str]:
    """For what must not outlive this process."""
    return {LABEL: "", _OWNER: f"{platform.node()} {os.getpid()}"}


def is_orphan(container: dict[str, Any]) -> bool:
    machine, _, pid = container["Labels"][_OWNER].rpartition(" ")
    return machine == platform.node() and not _is_alive(int(pid))


def words_of(error: Exception) -> str:
    return str(error.explanation if isinstance(error, APIError) else error)


def _explain(error: Exception) -> str:
    where = os.environ.get("DOCKER_HOST", "its usual socket")
    if "PermissionError" in str(error):
        return (
            f"You have no permission to use Docker at {where}. Run "
            "`sudo usermod -aG docker $USER`, and log in again. That gives you root's powers."
        )
    if "FileNotFoundError" in str(error) or "ConnectionRefusedError" in str(error):
        start = (
            "Docker Desktop" if sys.platform == "darwin" else "it: `sudo systemctl start docker`"
        )
        return f"No Docker engine answers at {where}. Start {start}. {_INSTALL}"
    return f"Docker cannot be reached at {where}: {error}"


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
