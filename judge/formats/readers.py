"""Tell a format by its content, and read it into the cache. The source is never changed."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from judge.cache import cached, key_of
from judge.errors import BadInput
from judge.formats import edgebench, eurekagent, harbor, openevolve, sforge, shinka
from judge.formats.shinka_settings import hydra_files
from judge.formats.source import Reader, Source, folder_of, is_apart
from judge.tasks.digests import folder_digest, listing, path_digest
from judge.tasks.draft import Draft
from judge.tasks.manifest import MANIFEST
from judge.tasks.task import Task
from judge.text import shorten
from judge.verdict import Verdict

READERS: tuple[Reader, ...] = (eurekagent, edgebench, sforge, harbor, openevolve, shinka)


def read_task(path: Path, ask: Callable[[Task], Verdict]) -> Task:
    """Raises BadInput."""
    folder = folder_of(path)
    if (reader := next((each for each in READERS if each.fits(folder)), None)) is None:
        raise BadInput(_no_format(path))
    digest = edgebench.digest(folder) if reader is edgebench else _digest(folder)
    source = Source(path, digest, ask)
    code = path_digest(Path(__file__).parent)
    outside = [path_digest(file) for file in hydra_files(folder)]
    key = key_of(source.digest, path.relative_to(folder.parent), code, outside)
    made = cached("tasks", key, lambda draft: reader.write(source, Draft(draft)))
    try:
        return replace(Task.load(made), made_from=path)
    except BadInput as error:
        raise BadInput(str(error).replace(str(made / MANIFEST), str(path))) from None


def _digest(folder: Path) -> str:
    """A link in a build context may lead somewhere only within the image."""

    def is_left_out(name: str) -> bool:
        return is_apart(folder / name) or not (folder / name).exists()

    in_context = folder / "environment"
    own = listing(
        folder, lambda name: name == in_context.name or is_left_out(name), follow_links=True
    )
    context = folder_digest(in_context, listing(in_context)) if in_context.is_dir() else ""
    return hashlib.sha256((folder_digest(folder, own) + context).encode()).hexdigest()


def _no_format(path: Path) -> str:
    if not path.is_dir():
        return f"{path} is a file. A task is a folder that holds {MANIFEST}."
    names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    lines = [
        f"{path} has no {MANIFEST}, and fits no other format. It holds: "
        + (shorten(", ".join(names), 300) or "nothing"),
        f"  EnvLab expects {MANIFEST}, task.md and hidden/evaluate.py. See `envlab task new DIR`.",
        *(f"  {each.NAME} expects {each.EXPECTS}." for each in READERS),
    ]
    return "\n".join(lines)
