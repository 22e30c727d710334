"""The build context of an EdgeBench task: its whole folder, with its base and its blobs."""

import os
import shutil
from pathlib import Path

from judge.cache import key_of
from judge.errors import BadInput, suggest
from judge.formats import blobs
from judge.formats.edgebench_keys import NAME, Config, suite_of
from judge.formats.source import is_apart, require
from judge.formats.stages import joined
from judge.tasks.digests import Listing, folder_digest, listing
from judge.tasks.draft import Draft
from judge.text import read_text

_CONTEXT = "images"
_OURS = ".envlab-build"
_BASE = f"{_OURS}/base"
_IGNORED = ".dockerignore"


def dockerfile_of(side: str) -> str:
    """In the written task. `side` is `environment` or `judge`."""
    return f"{_CONTEXT}/{_OURS}.{side}.Dockerfile"


def inputs_digest(task: Path, config: Config) -> str:
    """Blobs count by the sha256 in task.toml, wherever they lie. Raises BadInput."""
    parts = [_digest(task, _files_of(task, config))]
    if base := _base_of(task, config):
        parts.append(_digest(base, listing(base)))
    return key_of(*parts)


def write_context(task: Path, config: Config, draft: Draft, programs: dict[str, str]) -> None:
    """`programs` are scripts for the session's PATH, by name. Raises BadInput."""
    base = _base_of(task, config)
    texts = {side: _dockerfile(task / side, base) for side in ("environment", "judge")}
    texts["environment"] += f"\nCOPY {_OURS}/bin/ /usr/local/bin/\n"
    context = draft.folder / _CONTEXT
    _copy(task, context, {blob.path for blob in config.blobs})
    if base:
        _copy(base, context / _BASE, set())
    for blob in config.blobs:
        if blobs.is_here(blob, task):
            _link(blobs.stored(blob, task), context, blob.path)
    for name, script in programs.items():
        draft.write(f"{_CONTEXT}/{_OURS}/bin/{name}", script)
        (context / _OURS / "bin" / name).chmod(0o755)
    for side, text in texts.items():
        draft.write(dockerfile_of(side), text)
    if ignored := _ignored(task, base):
        draft.write(f"{_CONTEXT}/{_IGNORED}", ignored)


def _base_of(task: Path, config: Config) -> Path | None:
    name = config.environment.base
    if name is None:
        return None
    bases = suite_of(task) / "bases"
    if not (bases / name).is_dir():
        known = [path.parent.name for path in bases.glob("*/Dockerfile")]
        hint = suggest(name, known) if known else "Keep the task in its benchmark's tasks/."
        raise BadInput(f"{task}: its base, {bases / name}, is missing. {hint}")
    return bases / name


def _files_of(task: Path, config: Config) -> Listing:
    apart = {blob.path for blob in config.blobs}
    return listing(task, lambda name: name in apart or ("/" not in name and is_apart(task / name)))


def _digest(folder: Path, files: Listing) -> str:
    executable = [name for name, info in files.items() if info.st_mode & 0o100]
    return key_of(folder_digest(folder, files), executable)


def _dockerfile(side: Path, base: Path | None) -> str:
    file = require(side / "Dockerfile", NAME)
    if base is None:
        return read_text(file)
    return joined(require(base / "Dockerfile", NAME), _BASE, file)


def _copy(folder: Path, target: Path, blob_paths: set[str]) -> None:
    """Links stay links, since they may lead somewhere only within the image."""

    def left_out(parent: str, names: list[str]) -> list[str]:
        inner = Path(parent).relative_to(folder)
        skipped = [name for name in names if str(inner / name) in blob_paths]
        if not inner.parts:
            skipped += [name for name in names if name == _IGNORED or name.startswith(_OURS)]
            skipped += [name for name in names if is_apart(folder / name)]
        return skipped

    try:
        shutil.copytree(folder, target, symlinks=True, ignore=left_out)
    except shutil.Error as error:
        path, _, reason = error.args[0][0]
        raise BadInput(f"{path} cannot be copied: {reason}") from None
    for parent, _, _ in os.walk(target):  # The source may be read-only, and we add to the copy.
        os.chmod(parent, 0o755)


def _link(blob: Path, context: Path, name: str) -> None:
    target = context / name
    if not target.resolve().is_relative_to(context.resolve()):
        raise BadInput(f"The blob {name} lies behind a link that leads out of its task.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # It may be a link to another blob, which a copy would spoil.
    try:
        target.hardlink_to(blob)
    except OSError:
        shutil.copyfile(blob, target)


def _ignored(task: Path, base: Path | None) -> str:
    """Each .dockerignore holds for its own folder's files."""
    lines = _patterns_in(task)
    if lines:
        lines.append(f"!{_OURS}")
    for pattern in _patterns_in(base) if base else ():
        if pattern.startswith("!"):
            lines.append(f"!{_BASE}/{pattern[1:]}")
        else:
            lines.append(f"{_BASE}/{pattern}")
    return "\n".join(lines)


def _patterns_in(folder: Path) -> list[str]:
    if not (folder / _IGNORED).is_file():
        return []
    lines = map(str.strip, read_text(folder / _IGNORED).splitlines())
    return [line for line in lines if line and not line.startswith("#")]
