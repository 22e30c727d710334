"""What a sandbox sees of the host: bwrap's arguments for the file system and the variables."""

import os
import sys
from functools import cache
from pathlib import Path

import envkernel
import judge
from envkernel.sandbox.base import CHANNELS, DATA, HIDDEN, WORKSPACE, SandboxError, SandboxSpec
from judge.tasks.catalog import BUNDLED, IN_WHEEL
from judge.tasks.new import STARTER

HOME = "/home/agent"
BASE_PYTHON = "/opt/envlab/python"
"""The interpreter without its virtual environment. The `lab` command starts with it."""

_HERE = Path(__file__).resolve().parent
_PACKAGES = [Path(package.__file__ or "").resolve().parent for package in (envkernel, judge)]
_GUEST = _PACKAGES[0] / "guest"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_ETC = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
# Never a whole prefix: it may be the user's project folder, or hold pip.conf and its passwords.
_OF_A_PREFIX = ("bin", "lib", "lib64", "include", "share", "pyvenv.cfg")
_RESERVED = (WORKSPACE, DATA, HIDDEN, HOME)


def inside(path: str | Path) -> Path:
    """Where a part of the runtime is mounted: at its host path, unless that is one of ours."""
    if any(map(Path(path).is_relative_to, _RESERVED)):
        return Path(f"/host{path}")
    return Path(path)


def memory_folders(spec: SandboxSpec) -> list[str]:
    """The writable folders that live in memory."""
    folders = ("/tmp", "/dev/shm", CHANNELS, HOME, WORKSPACE)
    return [folder for folder in folders if folder not in kept_folders(spec)]


def kept_folders(spec: SandboxSpec) -> dict[str, Path]:
    """The writable folders that live on the host."""
    return {at: path for at, path in ((WORKSPACE, spec.workspace), (HOME, spec.home)) if path}


def arguments(spec: SandboxSpec) -> list[str]:
    # /proc is read-only because a sandbox started by root could otherwise write to /proc/sys.
    args = ["--proc", "/proc", "--dev", "/dev"]
    for folder in memory_folders(spec):
        args += ["--size", str(spec.limits.memory), "--tmpfs", folder]
    for folder, path in kept_folders(spec).items():
        args += ["--bind", str(path), folder]

    binds, links = _runtime()
    binds = binds | {Path(target): source.resolve() for target, source in spec.mounts.items()}
    hidden = {*_always_hidden(), *(path.resolve() for path in spec.hide if os.path.isdir(path))}
    mounts = _stack(binds, hidden)
    for target, source in mounts.items():
        args += ["--ro-bind", str(source), str(target)] if source else ["--tmpfs", str(target)]
    for link, destination in links.items():
        if not _cover(link, mounts):
            args += ["--symlink", str(destination), str(link)]
    for folder in ("/", "/proc", "/dev", *(str(mask) for mask in mounts if not mounts[mask])):
        args += ["--remount-ro", folder]

    for name, value in {**_variables(), **spec.env}.items():
        args += ["--setenv", name, value]
    return [*args, "--chdir", WORKSPACE]


def _stack(binds: dict[Path, Path], hidden: set[Path]) -> dict[Path, Path | None]:
    """The mounts in order, parents first. A source of None is an empty folder laid on top."""
    masks = {
        target / path.relative_to(source)
        for target, source in binds.items()
        for path in hidden
        if f"{path}/".startswith(f"{source}/")
    }
    mounts: dict[Path, Path | None] = {}
    for target in sorted({*binds, *masks}):
        if target in masks:
            if target in binds or _cover(target, mounts):
                mounts[target] = None
        elif _cover(target, mounts) is None:
            mounts[target] = binds[target]
    return mounts


def _cover(path: Path, mounts: dict[Path, Path | None]) -> Path | None:
    """The source of the nearest mount at or above `path`, unless that is a mask."""
    return next((mounts[folder] for folder in (path, *path.parents) if folder in mounts), None)


@cache
def _runtime() -> tuple[dict[Path, Path], dict[Path, Path]]:
    """The system and the Python environment, at their host paths: the binds and the links."""
    if sys.prefix != sys.base_prefix and inside(sys.base_prefix) != Path(sys.base_prefix):
        raise SandboxError(
            f"This virtual environment was made from the Python in {sys.base_prefix}, but "
            f"sandboxes use {', '.join(_RESERVED)} for themselves. Make it from another Python."
        )
    paths = [*map(Path, _SYSTEM), *map(Path, _ETC), *_PACKAGES, *_site_folders()]
    paths += [prefix / part for prefix in _prefixes() for part in _OF_A_PREFIX]
    binds: dict[Path, Path] = {}
    links: dict[Path, Path] = {}
    for path in filter(os.path.exists, paths):
        binds[inside(path.resolve())] = path.resolve()
        links |= _links_along(path)
    links |= _links_along(Path(sys.executable))
    links |= {Path("/etc", file.name): file for file in (_HERE / "etc").iterdir()}
    links[Path(BASE_PYTHON)] = Path(sys.executable).resolve()
    return binds, {inside(link): inside(destination) for link, destination in links.items()}


def _links_along(path: Path) -> dict[Path, Path]:
    """Every link that is followed on the way to `path`, with where it points."""
    for step in (*reversed(path.parents), path):
        if step.is_symlink():
            onward = Path(os.path.normpath(step.parent / step.readlink() / path.relative_to(step)))
            return {step: step.readlink()} | _links_along(onward)
    return {}


def _prefixes() -> set[Path]:
    return {Path(prefix) for prefix in (sys.prefix, sys.base_prefix, sys.base_exec_prefix)}


def _site_folders() -> list[Path]:
    return [Path(path) for path in sys.path if path.endswith(("site-packages", "dist-packages"))]


@cache
def _always_hidden() -> list[Path]:
    """Bundled tasks, of this install or another; a checkout; the usual places for user's files."""
    paths = [BUNDLED, STARTER, Path.home(), Path("/usr/src"), Path("/usr/local/src")]
    paths += [folder / IN_WHEEL for folder in _site_folders()]
    for prefix in {*_prefixes(), Path("/usr"), Path("/usr/local")}:
        paths += prefix.glob(f"lib*/python3*/*-packages/{IN_WHEEL}")
    if (_PACKAGES[0].parent / "pyproject.toml").exists() and not BUNDLED.match(IN_WHEEL):
        paths.append(_PACKAGES[0].parent)
    return [path.resolve() for path in paths if os.path.isdir(path)]


@cache
def _variables() -> dict[str, str]:
    programs = [_GUEST / "bin", Path(sys.executable).parent]
    programs += map(Path, ("/usr/local/bin", "/usr/bin", "/bin"))
    modules = [_PACKAGES[0].parent, *_site_folders()]
    modules = [path for path in modules if not any(map(path.is_relative_to, _prefixes()))]
    return {
        "PATH": ":".join(str(inside(path)) for path in (*programs, Path(BASE_PYTHON).parent)),
        "PYTHONPATH": ":".join(str(inside(path)) for path in (_GUEST, *modules)),
        "PYTHONUNBUFFERED": "1",
        "HOME": HOME,
        "USER": "agent",
        "LANG": "C.UTF-8",
        "ENVLAB_INSIDE": "1",
    }
