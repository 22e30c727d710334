"""Make and start one container, with its limits and what it may see."""

import logging
import os
import re
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from docker.types import DeviceRequest, Mount

from envkernel.sandbox import runtime
from envkernel.sandbox.base import CHANNELS, WORKSPACE, SandboxError, SandboxSpec
from envkernel.sandbox.docker import writable
from envkernel.sandbox.docker.engine import FAULTS, engine, explained
from envkernel.sandbox.docker.layers import HOSTS
from envkernel.sandbox.docker.project import Project
from envkernel.sandbox.docker.software import ImageSoftware
from envkernel.sandbox.docker.volumes import mounts_of
from envkernel.sandbox.docker.writable import Keeper, System
from judge.cache import cached, key_of
from judge.tasks.container import MAIN
from judge.units import MB

log = logging.getLogger("envlab")

_NO_PROXY = {"no_proxy", "NO_PROXY"}
_HOSTS = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
_FOR_INIT = 24 * MB
_INIT = (
    f"import sys; sys.path.insert(0, {runtime.CODE!r}); "
    "sys.modules['ssl'] = None; "  # asyncio does without, and loads a fifth sooner.
    "from envkernel.sandbox.docker.init import main; main()"
)


class Container:
    """Its methods block. It removes itself when `connection`, its standard streams, is closed."""

    def __init__(self, spec: SandboxSpec) -> None:
        software = spec.software
        assert isinstance(software, ImageSoftware)
        services = software.services if spec.has_services else None
        self.local_names = [MAIN, *services.names] if services else []
        self._no_proxy = {name: spec.env[name] for name in spec.env.keys() & _NO_PROXY}
        self.image = software.image
        # Docker takes a third of a start to set up even no network. It is spared that, and then
        # writes no /etc/hosts.
        self._hosts = None if services or engine().is_podman else _HOSTS
        self._project = None
        if services:
            with explained("start the task's services"):
                self._project = Project(services, spec.limits)
        try:
            self._start(spec, software)
        except BaseException:
            self.end_services()
            raise

    def variables_for(self, own: Mapping[str, str]) -> dict[str, str]:
        """A command's, with which it reaches `local_names` directly, and not through the proxy."""
        variables = {**self._no_proxy, **own} if self.local_names else dict(own)
        for name in variables.keys() & _NO_PROXY:
            variables[name] = ",".join([variables[name], *self.local_names])
        return variables

    def _start(self, spec: SandboxSpec, software: ImageSoftware) -> None:
        api = engine().api
        variables = self.variables_for(runtime.variables_of(software.variables, spec))
        if not spec.gpus:  # CUDA images ask for all, and an engine's default runtime may obey.
            variables["NVIDIA_VISIBLE_DEVICES"] = "void"
        system = software.system
        user = "{}:{}".format(*_user(software))
        self._keeper = Keeper.of(spec, software.image, software.volumes, system) if system else None
        host = {**_confinement(spec), **_folders(spec, software, self._hosts), **_gpus(spec)}
        if system:  # Package managers and sudo must work.
            host |= {"read_only": False, "cap_add": writable.CAPABILITIES, "group_add": []}
            host |= {"security_opt": ["label=disable"], "auto_remove": not self._keeper}
        networks = None
        if self._project:
            host["network_mode"] = self._project.network
            endpoint = api.create_endpoint_config(aliases=[MAIN])
            networks = api.create_networking_config({self._project.network: endpoint})
        with explained("start a container"):
            if system and self._keeper:
                self._keeper.prepare(system.has_starting_files)
            inherited = self._keeper and self._keeper.inherited
            self.is_fresh = not (inherited or (spec.layer and spec.layer.exists()))
            self.id = engine().create(
                software.image,
                [runtime.RUNTIME_PYTHON, "-IS", "-c", _INIT],
                host,
                environment=variables | {"ENVLAB_PATH": variables["PATH"]},
                user=user,
                working_dir=system.workdir if system else WORKSPACE,
                hostname="sandbox",
                networking_config=networks,
                network_disabled=bool(self._hosts),
                stdin_open=True,  # Without `detach`, it closes when our connection does.
                labels=self._keeper.label if self._keeper else {},
            )
            try:
                streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
                attached = api.attach_socket(self.id, streams)
                with attached._response:
                    self.connection = socket.socket(fileno=os.dup(attached.fileno()))
                api.start(self.id)
                if system:
                    self._load_layer(spec, software, system)
            except BaseException:
                self.remove()
                raise

    def _load_layer(self, spec: SandboxSpec, software: ImageSoftware, system: System) -> None:
        names = ["stage.md"] if system.has_brief else ["stage.md", "task.md"]
        apart = [*(f"{system.workspace}/{name}" for name in names), *spec.temporary]
        if spec.gpus:  # The driver's files are mounted on new ones, which a layer has too.
            apart += _of_the_driver(engine().api.diff(self.id) or ())
        inherited = self._keeper.inherited if self._keeper else None
        if inherited or not system.has_starting_files:  # The folder need not be emptied.
            apart.append(f"{system.workspace}/")
        if not inherited:  # Else the workspace is new, and is filled from the layer.
            apart += _kept(spec, software)
        writable.load(self.id, inherited or spec.layer, apart, system.folders, self._hosts)

    def id_of(self, service: str) -> str:
        if service == MAIN:
            return self.id
        if self._project is None:
            raise SandboxError(f"The task has no service '{service}'.")
        return self._project.id_of(service)

    def stop_keeping(self) -> None:
        if self._keeper:
            self._keeper.seal()

    def keep_layer(self) -> None:
        if self._keeper:
            with explained("save the container"):
                self._keeper.save(self.id, for_good=False)

    def remove(self) -> None:
        try:
            self._remove_own()
        finally:
            self.end_services()

    def end_services(self) -> None:
        if self._project:
            with suppress(*FAULTS):
                self._project.close()

    def _remove_own(self) -> None:
        if self._keeper:
            try:
                self._keeper.save(self.id, for_good=True)
                return
            except (*FAULTS, SandboxError) as error:
                log.warning("The container's changes could not be saved: %s", error)
        engine().remove(self.id)

    def ran_out_of_memory(self) -> bool:
        """For when Linux has killed init itself, which then could not tell."""
        about = {"container": self.id, "event": "oom"}
        try:  # By the engine's clock, which may be a virtual machine's.
            now = datetime.fromisoformat(engine().api.info()["SystemTime"]).timestamp()
            return any(engine().api.events(1, f"{now:.9f}", about))
        except FAULTS:
            return False


def _of_the_driver(changes: Iterable[dict[str, Any]]) -> set[str]:
    """The driver's, among a container's changes. Its folders may hold a session's files too."""
    paths = {each["Path"] for each in changes}
    leaves = paths - {os.path.dirname(path) for path in paths}
    return {path for path in leaves if re.search(r"nvidia|libcuda|libnv", os.path.basename(path))}


def _confinement(spec: SandboxSpec) -> dict[str, Any]:
    limits = spec.limits
    cpus = min(limits.cpus or 0, engine().info["NCPU"])
    return {
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges", "label=disable"],  # SELinux would bar our mounts.
        "group_add": list(map(str, os.getgroups())) if engine().user[0] else [],
        "read_only": True,
        "mem_limit": limits.memory + _FOR_INIT,
        "memswap_limit": limits.memory + _FOR_INIT,
        "shm_size": limits.memory,
        "pids_limit": limits.processes + 1,
        "nano_cpus": int(cpus * 1e9),
        "auto_remove": True,
        "log_config": {"type": "none"},  # The engine would keep all that crosses the link.
    }


def _gpus(spec: SandboxSpec) -> dict[str, Any]:
    """NVIDIA's container toolkit brings the driver's libraries along with a GPU that it knows."""
    if uuids := [gpu.uuid for gpu in spec.gpus if gpu.uuid]:
        return {"device_requests": [DeviceRequest(device_ids=uuids, capabilities=[["gpu"]])]}
    return {"devices": [f"{path}:{at}:rw" for at, path in runtime.devices(spec).items()]}


def _folders(spec: SandboxSpec, software: ImageSoftware, hosts: str | None) -> dict[str, Any]:
    # Podman takes no `uid`, and Docker gives the working folder a mode of its own.
    owner = "mode=1777" if engine().is_podman else "uid={},gid={}".format(*_user(software))
    options = f"exec,{owner},size={spec.limits.memory}"
    in_memory = runtime.memory_folders(spec)
    if software.system:
        in_memory = [CHANNELS, *(at for at in spec.temporary if at not in software.system.overlaid)]
    tmpfs = {folder: options for folder in in_memory if folder != "/dev/shm"}
    mounts = mounts_of(software.volumes)
    mounts += [Mount(at, str(path), "bind") for at, path in _kept(spec, software).items()]
    read_only = runtime.read_only(spec, software.binds) | _settings(software, hosts)
    for at, path in read_only.items():
        if path:
            mounts.append(Mount(str(at), str(path), "bind", read_only=True))
        else:
            tmpfs[str(at)] = "mode=555,size=4k"
    return {"mounts": mounts, "tmpfs": tmpfs}


def _user(software: ImageSoftware) -> tuple[int, int]:
    return (software.system.uid, software.system.gid) if software.system else engine().user


def _kept(spec: SandboxSpec, software: ImageSoftware) -> dict[str, Path]:
    if software.system is None:
        return runtime.kept_folders(spec)
    places = dict.fromkeys(software.system.places, spec.workspace)
    return {at: path for at, path in (places | {writable.KEPT_HOME: spec.home}).items() if path}


def _settings(software: ImageSoftware, hosts: str | None) -> runtime.Mounts:
    """git and others refuse a user who has no name. A login shell, as Codex uses, resets PATH."""
    uid, gid = engine().user
    texts = {
        "/etc/passwd": f"agent:x:{uid}:{gid}::{runtime.HOME}:{software.shell}\n",
        "/etc/group": f"agent:x:{gid}:\n",
        "/etc/profile.d/zz-envlab.sh": 'export PATH="$ENVLAB_PATH:$PATH"\n',
    }
    if software.system:  # It keeps its own users, and may add more.
        del texts["/etc/passwd"], texts["/etc/group"]
    elif hosts:
        texts[HOSTS] = hosts

    def write(folder: Path) -> None:
        for at, text in texts.items():
            (folder / Path(at).name).write_text(text)

    folder = cached("settings", key_of(texts), write)
    return {Path(at): folder / Path(at).name for at in texts}
