"""What is allowed in a repository's task, and is probably not what its owner meant."""

import re
from collections.abc import Iterator
from itertools import islice

from judge.files import matches
from judge.makers.repository.baseline import Baseline
from judge.makers.repository.settings import Settings
from judge.makers.templates.tests import some_of
from judge.tasks.leaks import find_leaks
from judge.tasks.manifest import WALL_TIME
from judge.tasks.repository import StartingTree, named_by
from judge.tasks.task import BRIEF, Task
from judge.units import MB, format_size

_LARGE = 200 * MB
_LFS_POINTER = b"version https://git-lfs"
_MOST_LEAKS = 5
_KEYS = [
    f"**/{name}" for name in (".env", ".env.local", ".netrc", ".pypirc", "id_rsa", "kaggle.json")
]
_USUALLY = {
    "minimize": r"(?i)(?<![a-z])(loss|error|perplexity|latency|time)$",
    "maximize": r"(?i)(?<![a-z])(acc|accuracy|f1|auc|throughput|speedup)$",
}


def before_the_baseline(task: Task, settings: Settings) -> list[str]:
    assert task.tree
    warnings = [*_of_the_commands(task.tree, settings), *_of_the_files(task.tree)]
    if settings.hide:
        for leak in islice(find_leaks(task, by_line=False), _MOST_LEAKS):
            in_the_repository = leak.removeprefix("public/").replace(" hidden/files/", " ")
            warnings.append(f"{in_the_repository}. Hide it too.")
    return warnings


def of_the_baseline(baseline: Baseline, settings: Settings) -> list[str]:
    warnings = []
    if baseline.longer_names:
        warnings.append(
            f"{settings.metric} was read where it stands alone. If you meant one of these, give "
            f"--metric its whole name: {some_of(baseline.longer_names)}."
        )
    if settings.check and not baseline.passing_tests:
        warnings.append(
            "--check names no tests, so only its exit status counts. It may write $JUNIT_XML."
        )
    if baseline.unsteady_tests:
        warnings.append(f"Not required, as unsteady: {some_of(baseline.unsteady_tests)}.")
    return warnings


def _of_the_commands(tree: StartingTree, settings: Settings) -> Iterator[str]:
    editable = list(filter(tree.is_editable, tree.files))
    scorers = named_by([settings.eval, settings.holdout], editable)
    if scorers and settings.scorer_runs_edits:
        yield f"The agent may edit {some_of(scorers)}, which the scorer runs."
    is_unchecked = not settings.check and not (settings.run and settings.eval)
    if settings.metric == WALL_TIME and is_unchecked:
        yield "Code that does nothing is the fastest. Add --check."
    if settings.holdout and not settings.hide:
        yield "Nothing is hidden, so the agent can read what --holdout scores on. Add --hide."
    for direction, names in _USUALLY.items():
        if direction != settings.direction and re.search(names, settings.metric):
            yield f"{settings.metric} will be {settings.direction}d. Did you mean --{direction}?"


def _of_the_files(tree: StartingTree) -> Iterator[str]:
    if keys := [name for name in tree.files if matches(name, _KEYS)]:
        yield (
            f"These are committed, so the agent and its provider see them: {some_of(keys)}. "
            "If they hold keys, --hide them."
        )
    if BRIEF in tree.files:
        yield f"In the workspace, the brief takes the place of your {BRIEF}."
    sizes = {name: path.stat().st_size for name, path in tree.files.items()}
    if (total := sum(sizes.values())) > _LARGE:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        yield (
            f"Each workspace copies {format_size(total)}. Give large files as --data, such as "
            f"{some_of(largest)}."
        )
    small = (name for name, size in sizes.items() if 100 < size < 200)
    pointers = [name for name in small if tree.files[name].read_bytes().startswith(_LFS_POINTER)]
    if pointers:
        yield f"Git LFS keeps these, so give them as --data: {some_of(pointers)}."
