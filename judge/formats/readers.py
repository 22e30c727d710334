"""Tell a format by its content, and read it into the cache. The source is never changed."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from judge.cache import cached, key_of
from judge.errors import BadInput
from judge.formats import edgebench, eurekagent, harbor, openevolve, sforge, shinka
from judge.formats.source import Reader, Source, folder_of
from judge.tasks.digests import path_digest
from judge.tasks.draft import Draft
from judge.tasks.manifest import MANIFEST
from judge.tasks.task import Task
from judge.text import shorten
from judge.verdict import Verdict

READERS: tuple[Reader, ...] = (
    Reader(eurekagent.NAME, eurekagent.EXPECTS, eurekagent.fits, eurekagent.write),
    Reader(
        edgebench.NAME, edgebench.EXPECTS, edgebench.fits, edgebench.write, digest=edgebench.digest
    ),
    Reader(sforge.NAME, sforge.EXPECTS, sforge.fits, sforge.write),
    Reader(harbor.NAME, harbor.EXPECTS, harbor.fits, harbor.write),
    Reader(
        openevolve.NAME,
        openevolve.EXPECTS,
        openevolve.fits,
        openevolve.write,
        outside=openevolve.outside,
    ),
    Reader(shinka.NAME, shinka.EXPECTS, shinka.fits, shinka.write, outside=shinka.outside),
)


def read_task(path: Path, ask: Callable[[Task], Verdict]) -> Task:
    """Raises BadInput."""
    folder = folder_of(path)
    if (reader := next((each for each in READERS if each.fits(folder)), None)) is None:
        raise BadInput(_no_format(path))
    source = Source(path, reader.digest(folder), ask)
    outside = [path_digest(file) for file in reader.outside(source)]
    key = key_of(source.digest, path.relative_to(folder.parent), _code_digest(), outside)
    made = cached("tasks", key, lambda draft: reader.write(source, Draft(draft)))
    try:
        return replace(Task.load(made), made_from=path)
    except BadInput as error:
        raise BadInput(str(error).replace(str(made / MANIFEST), str(path))) from None


@cache
def _code_digest() -> str:
    """What an older reader wrote is never used. The code that this process runs stays the same."""
    return path_digest(Path(__file__).parent)


def _no_format(path: Path) -> str:
    if not path.is_dir():
        return f"{path} is a file. A task is a folder that holds {MANIFEST}."
    names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    lines = [
        f"{path} has no {MANIFEST}, and fits no other format. It holds: "
        + (shorten(", ".join(names), 300) or "nothing"),
        f"  EnvLab expects {MANIFEST}, task.md and hidden/evaluate.py. See `envlab task new DIR`.",
        *(f"  {each.name} expects {each.expects}." for each in READERS),
    ]
    return "\n".join(lines)
