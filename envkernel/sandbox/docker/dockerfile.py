"""What a task's Dockerfile builds from: its parent images, and the files of its context."""

import os
from pathlib import Path

from docker.utils.build import exclude_paths

from judge.dockerfiles.instructions import instructions_in
from judge.files import CLUTTER
from judge.ledger.home import Home
from judge.tasks.manifest import MANIFEST
from judge.tasks.recipe import Recipe
from judge.text import read_text

_NEVER = CLUTTER | {".git"}


def parents_of(dockerfile: str) -> list[str]:
    """Those that depend on a variable or a platform are left to the builder."""
    parents = []
    stages = {"scratch"}
    for each in instructions_in(dockerfile):
        if each.word == "FROM" and each.arguments:
            parent, *naming = each.arguments.split()
            if parent.lower() not in stages and "$" not in parent and not each.options:
                parents.append(parent)
            if naming:
                stages.add(naming[-1].lower())
    return parents


def context_of(recipe: Recipe) -> list[str]:
    """The Dockerfile's folder, less what .dockerignore names and what must not get in."""
    assert recipe.dockerfile
    root = recipe.dockerfile.parent
    ignored = read_text(root / ".dockerignore") if (root / ".dockerignore").exists() else ""
    patterns = [line for line in map(str.strip, ignored.splitlines()) if line[:1] not in "#"]
    barred = {folder for folder in recipe.withheld if not root.is_relative_to(folder)}
    # Patterns only save the walk. A `!` in .dockerignore or an odd name could undo one.
    never = frozenset() if recipe.writable else _NEVER  # Such a task may be about a repository.
    patterns += [
        *never & {".git"},
        *(str(at.relative_to(root)) for at in barred if at.is_relative_to(root)),
    ]
    names = sorted(exclude_paths(str(root), patterns, recipe.dockerfile.name))
    for folder in {root, *(parent for name in names for parent in _above(root, name))}:
        if os.path.exists(Home(folder).marker):
            barred.add(folder)
        if recipe.table != "judge" and os.path.exists(folder / MANIFEST):
            barred |= {(folder / part).resolve() for part in ("hidden", "solution")}
    return [
        name
        for name in names
        if barred.isdisjoint([root / name, *_above(root, name)])
        and never.isdisjoint(name.split("/"))
    ]


def _above(root: Path, name: str) -> list[Path]:
    return [root / parent for parent in Path(name).parents]
