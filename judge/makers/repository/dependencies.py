"""What a repository's own files say that it needs. None of its code is run to find out."""

import ast
import configparser
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from judge.errors import BadInput
from judge.makers.repository.settings import Settings
from judge.tasks.requirements import read_requirements
from judge.text import read_text

_OF_TESTS = ("test", "tests", "testing")
_OF_BENCHMARKS = ("bench", "benchmark", "benchmarks")
_OF_DEVELOPERS = ("dev", "develop", "development")
_FOR_PYTEST = re.compile(r"(?i)pytest|hypothesis")
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


class Environment(NamedTuple):
    keys: dict[str, Any]
    """For [environment]."""
    description: str


class _Declared(NamedTuple):
    name: str | None
    groups: dict[str, list[str]]
    """Extras and groups by their names, and what is always needed under ""."""


def environment_of(task: Path, root: Path, settings: Settings) -> Environment:
    """`task` has the commit in public/, and `root` is the work tree. Raises BadInput."""
    public = task / "public"
    declared = _declared(public)
    keys: dict[str, Any] = {}
    if any((public / name).is_file() for name in _PROJECT_FILES):
        # As after `pip install -e .`, and no released copy can stand in for the edited one.
        has_src = any((public / "src").glob("*/__init__.py")) or any((public / "src").glob("*.py"))
        keys["variables"] = {"PYTHONPATH": "/workspace/src" if has_src else "/workspace"}
        if declared.name and re.fullmatch(r"\w[\w.-]{0,39}", declared.name):
            keys["withhold"] = [declared.name]
    if settings.image:
        return Environment(keys | {"image": settings.image}, f"the image {settings.image}")
    if settings.python:
        path = _located(settings.python, root)
        python = str(path) if path.exists() else settings.python
        return Environment(keys | {"python": python}, f"the Python at {python}")
    lines = _requirements(task, root, settings, declared)
    if settings.requirements or set(lines) - {"pytest"} or (lines and not find_spec("pytest")):
        shown = ", ".join(lines[:8]) + (f" and {len(lines) - 8} more" if len(lines) > 8 else "")
        return Environment(keys | {"requirements": lines}, shown or "Python alone")
    return Environment(keys, "the system's and EnvLab's own, since the repository names none")


def _requirements(task: Path, root: Path, settings: Settings, declared: _Declared) -> list[str]:
    public = task / "public"
    commands = " ".join(settings.commands.values())
    uses_pytest = re.search(r"\bpy\.?test\b", commands) is not None

    def lines_of(file: Path) -> Iterator[str]:
        return _lines_of(file, public, root, declared.groups.get("", []))

    def group(name: str) -> list[str]:
        files = [f"requirements-{name}.txt", f"requirements_{name}.txt", f"requirements/{name}.txt"]
        files += [f"{name}-requirements.txt", f"{name}/requirements.txt"]
        found = [
            line for file in files if (public / file).is_file() for line in lines_of(public / file)
        ]
        return [*declared.groups.get(name, []), *found]

    if settings.requirements:
        lines = list(lines_of(_located(settings.requirements, root)))
    else:
        lines = list(declared.groups.get("", []))
        if (public / "requirements.txt").is_file():
            lines += lines_of(public / "requirements.txt")
        wanted = [*_OF_TESTS] if settings.check or uses_pytest else []
        if "bench" in commands:
            wanted += _OF_BENCHMARKS
        lines += [line for name in wanted for line in group(name)]
        if uses_pytest:
            lines += [line for n in _OF_DEVELOPERS for line in group(n) if _FOR_PYTEST.match(line)]
    if uses_pytest and "pytest" not in map(_name_in, lines):
        lines.append("pytest")
    own = declared.name and _name_in(declared.name)
    return [line for line in dict.fromkeys(lines) if not own or _name_in(line) != own]


def _lines_of(file: Path, public: Path, root: Path, own: list[str]) -> Iterator[str]:
    """The repository is never installed: that would copy its hidden and ignored files."""
    for text, local, rest, _ in read_requirements(file):
        if local is None:
            yield text
        elif local in (public.resolve(), root):
            yield from own
        elif local.is_relative_to(public.resolve()):
            yield f"{text}./public/{local.relative_to(public.resolve())}{rest}"
        elif local.is_relative_to(root) and (public / local.relative_to(root)).exists():
            yield f"{text}./public/{local.relative_to(root)}{rest}"
        else:
            yield f"{text}{local}{rest}"


def _located(given: str, root: Path) -> Path:
    """In the repository, like its other paths, or else from the current folder."""
    path = root / os.path.expanduser(given)
    return Path(os.path.abspath(path if path.exists() else os.path.expanduser(given)))


def _name_in(line: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", line.strip())[0]).lower()


def _declared(public: Path) -> _Declared:
    name = None
    groups: dict[str, list[str]] = {}
    for file, read in zip(
        _PROJECT_FILES, (_of_pyproject, _of_setup_cfg, _of_setup_py), strict=True
    ):
        if not (public / file).is_file():
            continue
        try:
            found = read(read_text(public / file))
        except (ValueError, SyntaxError, TypeError, AttributeError, configparser.Error) as error:
            raise BadInput(f"The repository's {file} cannot be read: {error}") from None
        name = name or found.name
        for group, lines in found.groups.items():
            groups.setdefault(group.lower(), []).extend(lines)
    return _Declared(name, groups)


def _of_pyproject(text: str) -> _Declared:
    data = tomllib.loads(text)
    project = data.get("project", {})
    poetry = data.get("tool", {}).get("poetry", {})
    groups = {**project.get("optional-dependencies", {}), **data.get("dependency-groups", {})}
    groups[""] = project.get("dependencies") or _of_poetry(poetry.get("dependencies", {}))
    for name, table in poetry.get("group", {}).items():
        groups[name] = _of_poetry(table.get("dependencies", {}))
    texts = {name: _texts(lines) for name, lines in groups.items()}
    return _Declared(project.get("name") or poetry.get("name"), texts)


def _of_poetry(table: dict[str, Any]) -> list[str]:
    lines = []
    for name, wanted in table.items():
        about = wanted if isinstance(wanted, dict) else {"version": wanted}
        if name != "python" and not about.get("optional"):
            lines.append(name + _pip_versions(str(about.get("version", "*"))))
    return lines


def _pip_versions(poetrys: str) -> str:
    found = re.fullmatch(r"([~^]?)(\d+(?:\.\d+)*)", poetrys.strip())
    if found is None:
        return poetrys if poetrys.startswith(("<", ">", "=", "!", "~=")) else ""
    sign, version = found.groups()
    if not sign:
        return f"=={version}"
    parts = version.split(".")
    kept = parts[:2] if sign == "~" or parts[0] == "0" else parts[:1]
    return f">={version},=={'.'.join(kept)}.*"


def _of_setup_cfg(text: str) -> _Declared:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(text)
    values = {"": config.get("options", "install_requires", fallback="")}
    if config.has_section("options.extras_require"):
        values |= config["options.extras_require"]
    groups = {name: _texts(value.splitlines()) for name, value in values.items()}
    return _Declared(config.get("metadata", "name", fallback=None), groups)


def _of_setup_py(text: str) -> _Declared:
    """Only what is written out, in the call or in a variable that it names."""
    nodes = list(ast.walk(ast.parse(text)))
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    given: dict[str | None, Any] = {}
    for call in nodes:
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("setup"):
            for each in call.keywords:
                value = each.value
                if isinstance(value, ast.Name):
                    value = assigned.get(value.id, value)
                with suppress(ValueError, TypeError):
                    given[each.arg] = ast.literal_eval(value)
    groups = {**given.get("extras_require", {}), "": given.get("install_requires", [])}
    return _Declared(given.get("name"), {name: _texts(lines) for name, lines in groups.items()})


def _texts(lines: Iterable[object] | str) -> list[str]:
    several = lines.splitlines() if isinstance(lines, str) else lines
    texts = (each.strip() for each in several if isinstance(each, str))
    return [text for text in texts if text and not text.startswith(("#", "file:"))]
