"""A container that may change all of its files. What a session changes outlives it, as a layer."""

import fcntl
import json
import logging
import os
import tarfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple, Self

from docker.errors import APIError, NotFound
from docker.types import Mount

from envkernel.sandbox.base import WORKSPACE, SandboxError, SandboxSpec, inherited_layer
from envkernel.sandbox.docker import layers
from envkernel.sandbox.docker.archives import archive_of
from envkernel.sandbox.docker.engine import FAULTS, KEEPER, engine, is_orphan
from envkernel.sandbox.docker.volumes import Volumes, mounts_of
from envkernel.sandbox.runtime import CODE, RUNTIME_PYTHON

log = logging.getLogger("envlab")

KEPT_HOME = "/opt/envlab/home"
"""The image's own home folders stay as they are."""
CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE"]
CAPABILITIES += ["SETGID", "SETUID", "SETFCAP", "AUDIT_WRITE"]

CHORES = [RUNTIME_PYTHON, "-IS", f"{CODE}/envkernel/sandbox/docker/chores.py"]
_TRIES_TO_SAVE = 5
_BETWEEN_TRIES_S = 0.2
_MOUNTED = "/opt/envlab/mounted"


class System(NamedTuple):
    """Who works in a writable image, and where."""

    workdir: str
    uid: int
    gid: int
    home: str
    has_brief: bool
    """Whether the working folder has a task.md of its own."""
    has_starting_files: bool
    """Whether the image has the folder whose place the workspace takes."""
    fills_workspace: bool
    """Whether the image has files in /workspace."""
    folders: Sequence[str]
    """To make as a container starts."""
    overlaid: Sequence[str]
    """Those of the recipe's that the image has."""
    entrypoint: Sequence[str]
    image_user: str
    image_home: str
    """Empty unless the image sets HOME. The engine then looks up the user's."""

    @property
    def workspace(self) -> str:
        """The session's workspace takes the place of this folder, and starts as a copy of it."""
        return WORKSPACE if self.workdir == "/" else self.workdir

    @property
    def places(self) -> list[str]:
        """Where the workspace is mounted: at /workspace too, unless that would cover something."""
        if self.fills_workspace or f"{self.workspace}/".startswith(f"{WORKSPACE}/"):
            return [self.workspace]
        return [WORKSPACE, self.workspace]


@dataclass(frozen=True)
class Keeper:
    """Saves a session's container. It is in a label, so the next run can save a killed one's."""

    layer: str
    image: str
    volumes: Volumes
    workdir: str
    folders: Sequence[str]
    """The workspace and the home folder, on the host."""
    host_user: tuple[int, int]
    user: tuple[int, int]
    places: Sequence[str] = (WORKSPACE,)
    """Where the workspace is mounted."""

    @classmethod
    def of(cls, spec: SandboxSpec, image: str, volumes: Volumes, system: System) -> Self | None:
        if not (spec.layer and spec.workspace):
            return None
        folders = [str(each) for each in (spec.workspace, spec.home) if each]
        users = engine().user, (system.uid, system.gid)
        return cls(
            str(spec.layer), image, volumes, system.workspace, folders, *users, system.places
        )

    @property
    def label(self) -> dict[str, str]:
        return {KEEPER: json.dumps(asdict(self))}

    @property
    def inherited(self) -> Path | None:
        """Another run's layer, while there is none of its own."""
        path = inherited_layer(Path(self.layer))
        return path if path.exists() and not os.path.exists(self.layer) else None

    def prepare(self, has_starting_files: bool) -> None:
        """Before the container is made."""
        recover_orphans()
        Path(self.layer).parent.mkdir(exist_ok=True)
        self._seal.unlink(missing_ok=True)
        if tuple(self.user) != tuple(self.host_user):
            self._own(self.user)
        if has_starting_files and not os.path.exists(self.layer) and not self.inherited:
            self._chore("seed", self.workdir, f"{_MOUNTED}/0")

    @property
    def _seal(self) -> Path:
        """On the host, so that nothing in the container can undo it."""
        return Path(f"{self.layer}.sealed")

    def seal(self) -> None:
        """The layer stays as it is now, whatever this container goes on to do."""
        self._seal.touch()

    def save(self, container: str, for_good: bool) -> None:
        """`for_good` kills it first, and then removes it."""
        with open(f"{self.layer}.lock", "w") as lock, suppress(NotFound):
            fcntl.flock(lock, fcntl.LOCK_EX)
            if for_good:
                with suppress(APIError):  # It has ended by itself.
                    engine().api.kill(container)
                engine().api.wait(container)
            try:
                if not self._seal.exists():
                    self._write_layer(container)
            except tarfile.TarError as error:  # A file changed its size while it was read.
                raise SandboxError(f"The container's files could not be read: {error}") from None
            if for_good:
                engine().remove(container)
                if self.host_user[0]:
                    self._own(self.host_user)

    def _write_layer(self, container: str) -> None:
        """To read a container, the engine remounts its volumes, which can be busy for a moment."""
        mounts = [*self.places, self.workdir, *self.volumes]
        for tries_left in reversed(range(_TRIES_TO_SAVE)):
            try:
                layers.save(container, Path(self.layer), self.workdir, mounts)
                return
            except APIError as error:
                if not tries_left or "resource busy" not in str(error):
                    raise
            time.sleep(_BETWEEN_TRIES_S)

    def _own(self, user: tuple[int, int]) -> None:
        places = (f"{_MOUNTED}/{n}" for n in range(len(self.folders)))
        self._chore("own", "{}:{}".format(*user), *places)

    def _chore(self, *words: str) -> None:
        mounts = [Mount(f"{_MOUNTED}/{n}", at, "bind") for n, at in enumerate(self.folders)]
        done = engine().run(self.image, [*CHORES, *words], [*mounts, *mounts_of(self.volumes)])
        if done.returncode:
            raise SandboxError(f"The workspace could not be prepared: {done.stderr[-500:]}")


def load(
    container: str,
    layer: Path | None,
    apart: Sequence[str],
    folders: Sequence[str],
    hosts: str | None,
) -> None:
    """Into a container that has just started. `hosts` is its /etc/hosts. Raises BadLayer."""
    api = engine().api
    listing = "/.envlab-deleted"
    stored = layer if layer and layer.exists() else None
    with layers.unpacking(stored, apart, folders, hosts) as (deleted, files):
        if deleted:
            with archive_of({listing[1:]: json.dumps([*deleted, listing])}) as archive:
                api.put_archive(container, "/", archive)
            api.exec_start(
                api.exec_create(container, [*CHORES, "remove", listing], user="0:0", workdir="/")
            )
        api.put_archive(container, "/", files)


def recover_orphans() -> None:
    """Save and remove the containers of runs that were killed."""
    for each in engine().api.containers(all=True, filters={"label": KEEPER}):
        keeper = Keeper(**json.loads(each["Labels"][KEEPER]))
        if is_orphan(each) and tuple(keeper.host_user) == engine().user:
            try:
                keeper.save(each["Id"], for_good=True)
            except FileNotFoundError:  # Its run has been deleted.
                engine().remove(each["Id"])
            except (*FAULTS, SandboxError) as error:
                log.warning("The container of a killed run could not be saved: %s", error)
