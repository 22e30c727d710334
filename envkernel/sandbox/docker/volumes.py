"""The runtime volumes, which bring Python, ipykernel, `lab` and agents' programs into any image."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from docker.errors import NotFound
from docker.types import Mount

from envkernel.sandbox.base import SandboxError
from envkernel.sandbox.docker import relocate
from envkernel.sandbox.docker.archives import Files, archive_of
from envkernel.sandbox.docker.engine import LABEL, engine
from envkernel.sandbox.interpreter import Interpreter
from envkernel.sandbox.runtime import CODE, KIT, OWN_PACKAGES, OWN_SECRETS, RUNTIME_PYTHON
from envkernel.sandbox.software import packages
from judge.cache import cached, key_of
from judge.progress import Log, tell
from judge.tasks.digests import Listing, folder_digest, listing, path_digest

RUNTIME = os.path.dirname(RUNTIME_PYTHON)

Volumes = dict[str, str]
"""Their names, by their path in the container."""


def runtime(base: str) -> Volumes:
    """From the base image: its Python, and EnvLab's code. A sandbox needs nothing else to start."""
    script = Path(relocate.__file__).read_text()
    python = _volume(RUNTIME, key_of(base, script), base, ["python3", "-c", script, RUNTIME])
    sources, digests = own_code()

    def files() -> Files:
        if [folder_digest(at, _public_files(at)) for at in sources] != digests:
            raise SandboxError("EnvLab's own files have changed since it started. Start it again.")
        return {f"{CODE}/{at.name}/{name}": at / name for at in sources for name in sources[at]}

    compiling = ["python3", *packages.COMPILE, CODE]
    return python | _volume(CODE, key_of(base, digests), base, compiling, files)


@cache
def own_code() -> tuple[dict[Path, Listing], list[str]]:
    """Each package's files, and its digest. Like the code that is running, it is read once."""
    sources = {at: _public_files(at) for at in OWN_PACKAGES}
    return sources, [folder_digest(*source) for source in sources.items()]


def kit(image: str, python: Interpreter, beside: Volumes) -> Volumes:
    def files() -> Files:
        return {KIT: packages.install_kit(python, on_host=False)}

    key = key_of(packages.kit_for(python), python.platform, python.glibc)
    return _volume(KIT, key, image, [python.executable, *packages.COMPILE, KIT], files, beside)


def program(base: str, place: str, source: Path) -> Volumes:
    folder = place if source.is_dir() else os.path.dirname(place)
    key = key_of(place, path_digest(source))
    return _volume(folder, key, base, ["true"], lambda: {place: source})


def mounts_of(volumes: Volumes, read_only: bool = True) -> list[Mount]:
    return [Mount(at, name, read_only=read_only, no_copy=True) for at, name in volumes.items()]


def _public_files(package: Path) -> Listing:
    return listing(package, skip=lambda name: package / name in OWN_SECRETS)


def _volume(
    place: str,
    key: str,
    image: str,
    argv: Sequence[str],
    files: Callable[[], Files] = dict,
    beside: Volumes | None = None,
) -> Volumes:
    """A volume cannot appear whole. So each has a new name, which is noted once it is full."""
    api = engine().api

    def make(note: Path) -> None:
        name = f"envlab-{Path(place).name}-{os.urandom(8).hex()}"
        content = files()
        tell(f"Making a Docker volume for {place}, once.")
        api.create_volume(name, labels={LABEL: ""})
        try:
            mounts = mounts_of({place: name}, read_only=False) + mounts_of(beside or {})
            with archive_of({at.lstrip("/"): each for at, each in content.items()}) as archive:
                done = engine().run(image, argv, mounts, archive)
            is_mostly_compiled = "compileall" in argv and done.returncode == 1  # Some are too new.
            if done.returncode and not is_mostly_compiled:
                log = Log()
                log.add(done.stderr)
                raise log.failure(f"The volume for {place} could not be made.")
        except BaseException:
            api.remove_volume(name, force=True)
            raise
        (note / "name").write_text(name)

    def exists(note: Path) -> bool:
        try:  # The engine makes an empty volume, without the label, for a name that it lacks.
            return LABEL in (api.inspect_volume((note / "name").read_text())["Labels"] or ())
        except NotFound:
            return False

    note = cached("volumes", key_of(engine().info["ID"], place, key), make, exists)
    return {place: (note / "name").read_text()}
