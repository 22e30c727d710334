"""A small repository to try `optimize` on."""

from pathlib import Path

from judge.git import ALONE, NOBODY, git
from judge.tasks.catalog import EXAMPLE_REPOSITORY
from judge.tasks.draft import drafting


def write_example(folder: Path) -> Path:
    """Raises BadInput if the folder has anything in it."""
    with drafting(folder) as draft:
        draft.copy(EXAMPLE_REPOSITORY, ".")
        git(draft.folder, "init", "--quiet", "--initial-branch=main", env=ALONE)
        git(draft.folder, "add", "--all", env=ALONE)
        git(draft.folder, "commit", "--quiet", "--message", "Add the model", env=ALONE | NOBODY)
    return folder
