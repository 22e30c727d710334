"""What a task wants installed in a sandbox. A backend builds it."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from judge.cache import key_of
from judge.errors import BadInput
from judge.tasks.container import Container
from judge.tasks.data import locate
from judge.tasks.manifest import MANIFEST, Environment, Resources
from judge.tasks.requirements import Requirement, parse_requirements, read_requirements
from judge.text import read_text


@dataclass(frozen=True)
class Recipe:
    """At most one of `python`, `requirements`, `image` and `dockerfile` is set."""

    table: str = "environment"
    python: Path | None = None
    requirements: tuple[Requirement, ...] | None = None
    image: str | None = None
    dockerfile: Path | None = None
    withheld: tuple[Path, ...] = ()
    """Folders of which nothing may get into what is built."""
    writable: bool = False
    workdir: str | None = None
    user: str | None = None
    needs: tuple[str, ...] = ()
    """Packages that it must have. Where nothing else is named, they are EnvLab's own."""
    files: Path | None = None
    """A folder to lay over the working folder of `image`."""
    folders: tuple[str, ...] = ()
    """To make as a writable container starts."""
    overlaid: tuple[str, ...] = ()
    runs_entrypoint: bool = False
    compose: Path | None = None
    variables: tuple[tuple[str, str], ...] = ()
    """The task's own, which `compose` may use."""

    @classmethod
    def of(
        cls,
        given: Resources,
        table: str,
        task: Path,
        data: tuple[Path, ...],
        secrets: tuple[Path, ...] = (),
    ) -> Self:
        """Raises BadInput."""
        self = cls(table, image=given.image, withheld=(*data, *secrets), needs=tuple(given.needs))
        if isinstance(given, Environment):
            self = replace(self, writable=given.writable, workdir=given.workdir, user=given.user)
            self = replace(self, variables=tuple(given.variables.items()))
        if given.python:
            self = replace(self, python=_interpreter(given.python, task, f"{table}.python"))
        elif given.dockerfile:
            path = locate(given.dockerfile, task, f"{table}.dockerfile").resolve()
            path = path / "Dockerfile" if path.is_dir() else path
            self = replace(self, dockerfile=_file(path, task, f"{table}.dockerfile"))
        elif given.requirements is not None:
            lines = _requirements(given.requirements, task, f"{table}.requirements")
            self = replace(
                self, requirements=tuple(r._replace(without=self.withheld) for r in lines)
            )
        self._keep(secrets)
        return self

    def with_container(self, given: Container, task: Path, secrets: tuple[Path, ...]) -> Self:
        """Raises BadInput."""
        self = replace(self, folders=tuple(given.folders), runs_entrypoint=given.entrypoint)
        self = replace(self, overlaid=tuple(given.overlaid))
        separate = given.separate if self.table == "candidate" else None
        if given.compose and not separate:
            file = locate(given.compose, task, "container.compose").resolve()
            _require_shown(file.parent, secrets, f"{task}: container.compose")
            self = replace(self, compose=_file(file, task, "container.compose"))
        if given.files and self.image and not (separate and separate.has_own_image):
            files = locate(given.files, task, "container.files").resolve()
            _require_shown(files, secrets, f"{task}: container.files")
            self = replace(self, files=files)
        return self

    @property
    def needs_docker(self) -> bool:
        return bool(self.image or self.dockerfile)

    @property
    def is_default(self) -> bool:
        return not (self.python or self.needs_docker) and self.requirements is None

    @property
    def has_kernel(self) -> bool:
        return self.table == "environment"

    @property
    def digest(self) -> str:
        """Of the files that the manifest names for it."""
        lines = [each.identity for each in self.requirements or ()]
        compose = [read_text(self.compose)] if self.compose else []
        return key_of(lines, self.dockerfile and read_text(self.dockerfile), *compose)

    def _keep(self, secrets: tuple[Path, ...]) -> None:
        local = [each.local for each in self.requirements or ()]
        for path in filter(None, (*local, self.python, self.dockerfile)):
            if secret := next(filter(path.is_relative_to, secrets), None):
                raise BadInput(
                    f"[{self.table}] uses {path}, which lies in {secret}. Sessions must not see "
                    "that. Move it, or name it under [judge]."
                )


def _require_shown(folder: Path, secrets: tuple[Path, ...], key: str) -> None:
    overlaps = any(at.is_relative_to(folder) or folder.is_relative_to(at) for at in secrets)
    if overlaps or not folder.is_dir():
        raise BadInput(f"{key} needs a folder of its own, with no hidden files. It has {folder}.")


def _requirements(given: str | list[str], task: Path, key: str) -> Iterator[Requirement]:
    if isinstance(given, list):
        return parse_requirements(given, task / MANIFEST)
    hint = f' For packages, give a list: requirements = ["{given}"]'
    return read_requirements(_file(locate(given, task, key), task, key, hint))


def _file(path: Path, task: Path, key: str, hint: str = "") -> Path:
    if not os.path.isfile(path):
        raise BadInput(f"{task}: {key} names {path}, which is not a file.{hint}")
    return path


def _interpreter(given: str, task: Path, key: str) -> Path:
    """The last part is never resolved: a virtual environment's interpreter is a link."""
    path = locate(given, task, key)
    places = [path / "bin/python", path / "bin/python3", path]
    found = next(filter(None, map(shutil.which, places)), None) or shutil.which(given)
    if not found:
        raise BadInput(
            f"{task}: {key} names {os.path.normpath(path)}, where there is no Python. "
            "Give the folder of a virtual or conda environment, or its interpreter."
        )
    return Path(found).parent.resolve() / Path(found).name
