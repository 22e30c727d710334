"""Turn `RUN --mount` into a copy that lasts for one command."""

import json
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from judge.dockerfiles.instructions import Instruction
from judge.errors import BadInput

_OPTION = "--mount="
_LONG_NAMES = {"src": "source", "dst": "target", "destination": "target"}
_COVERED = ".envlab-covered"


def without_mounts(instructions: Iterable[Instruction], dockerfile: Path) -> Iterator[Instruction]:
    """Raises BadInput."""
    for each in instructions:
        given = [option for option in each.options if option.startswith(_OPTION)]
        mounts = [_keys_of(option, dockerfile) for option in given]
        binds = [mount for mount in mounts if mount["type"] == "bind"]
        for mount in mounts:
            yield from _laid_over(mount) if mount in binds else [_in_place_of_a_cache(mount)]
        yield replace(each, options=tuple(option for option in each.options if option not in given))
        yield from map(_taken_away, reversed(binds))


def _keys_of(option: str, dockerfile: Path) -> dict[str, str]:
    keys = {"type": "bind", "source": ".", "target": ""}
    for pair in option.removeprefix(_OPTION).replace('"', "").split(","):
        name, _, value = pair.partition("=")
        keys[_LONG_NAMES.get(name, name)] = value
    keys["target"] = posixpath.normpath(keys["target"])
    only_saves_time = keys["type"] == "cache"
    if only_saves_time or (keys["type"] == "bind" and _can_be_covered(keys["target"])):
        return keys
    raise BadInput(
        f"{dockerfile}: EnvLab does not support RUN {option}. It supports type=cache, and "
        "type=bind with an absolute target."
    )


def _can_be_covered(target: str) -> bool:
    """A variable is taken to hold an absolute path."""
    return target.startswith(("/", "$")) and bool(target.strip("/"))


def _laid_over(mount: dict[str, str]) -> list[Instruction]:
    """A mount hides what the image has at its target, so that is moved aside meanwhile."""
    target = mount["target"]
    options = (f"--from={mount['from']}",) if "from" in mount else ()
    paths = json.dumps([mount["source"], target], ensure_ascii=False)
    move_aside = _move_if_there(target, target + _COVERED)
    return [Instruction("RUN", move_aside), Instruction("COPY", paths, options)]


def _in_place_of_a_cache(mount: dict[str, str]) -> Instruction:
    """A user who may not make the folder can often do without."""
    return Instruction("RUN", f'mkdir -p "{mount["target"]}" || true')


def _taken_away(mount: dict[str, str]) -> Instruction:
    target = mount["target"]
    move_back = _move_if_there(target + _COVERED, target)
    return Instruction("RUN", f'rm -rf "{target}" && {move_back}')


def _move_if_there(path: str, to: str) -> str:
    return f'if [ -e "{path}" ] || [ -L "{path}" ]; then mv "{path}" "{to}"; fi'
