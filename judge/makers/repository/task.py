"""Write a repository's task: enough to grade the start, and then with what that has shown."""

import json
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

from judge.files import parents_of
from judge.makers.repository import wording
from judge.makers.repository.baseline import Baseline
from judge.makers.repository.dependencies import environment_of
from judge.makers.repository.selection import Selection
from judge.makers.repository.settings import Settings
from judge.makers.repository.warnings import before_the_baseline, of_the_baseline
from judge.tasks.draft import Draft
from judge.tasks.repository import PASSING_TESTS, StartingTree, is_inside
from judge.tasks.task import BRIEF, Task
from judge.units import format_size

_FIRST_LIMIT_S = 3600.0
_LEAST_LIMIT_S = 10
"""Three times a few milliseconds would fail by chance."""
_MOST_LEFT_OUT = 1000


class MadeFromRepository(NamedTuple):
    path: Path
    summary: str
    warnings: list[str]
    baseline: float
    noise: float
    grading_s: float
    smallest_gain: float | None


class RepositoryDraft:
    def __init__(self, draft: Draft, selection: Selection, settings: Settings) -> None:
        """Raises BadInput."""
        self._draft = draft
        self._selection = selection
        self._settings = settings
        selection.check_out(draft.folder)
        self._environment = environment_of(draft.folder, selection.root, settings)
        draft.write(BRIEF, "")
        self._write_manifest(settings.timeout or _FIRST_LIMIT_S, [])
        self.task = Task.load(draft.folder)
        assert self.task.tree
        self._tree: StartingTree = self.task.tree

    @property
    def what_is_seen(self) -> str:
        about = self._settings, self._selection, self._tree, self._environment.description
        return wording.as_table(wording.what_is_seen(*about))

    @property
    def warnings(self) -> list[str]:
        """Those that need no grading."""
        return self._selection.warnings + before_the_baseline(self.task, self._settings)

    def finish(self, baseline: Baseline, path: Path) -> MadeFromRepository:
        """`path` is where the task will lie."""
        settings = self._settings
        limit_s = settings.timeout or max(_LEAST_LIMIT_S, math.ceil(3 * baseline.longest_s))
        self._write_manifest(limit_s, self._generated(baseline), baseline)
        self._draft.write(BRIEF, wording.brief(settings, self._selection, baseline, limit_s))
        if baseline.passing_tests:
            listed = json.dumps(baseline.passing_tests, indent=1)
            self._draft.write(f"hidden/{PASSING_TESTS}", f"{listed}\n")
        warnings = of_the_baseline(baseline, settings)
        summary = wording.as_table(wording.what_was_measured(settings, baseline, limit_s))
        smallest = baseline.smallest_gain(settings.repeats)
        figures = baseline.mean, baseline.noise, baseline.grading_s, smallest
        return MadeFromRepository(path, summary, warnings, *figures)

    def _generated(self, baseline: Baseline) -> list[str]:
        """What the commands write among the edited files, and git does not ignore."""
        tree = self._tree
        found = set()
        for name in baseline.written - tree.files.keys():
            if tree.is_editable(name) and not tree.is_ignored(name):
                found.add(next(at for at in (*parents_of(name), name) if at not in tree.folders))
        return sorted(found)[:_MOST_LEFT_OUT]

    def _variables(self) -> dict[str, str]:
        """The programs of a toolchain that is mounted are found without more ado."""
        variables: dict[str, str] = dict(self._environment.keys.get("variables", {}))
        outside = [self._selection.root / n for n in self._selection.data if not is_inside(n)]
        programs = [at if at.name == "bin" else at / "bin" for at in outside]
        if found := [os.path.normpath(folder) for folder in programs if folder.is_dir()]:
            variables["PATH"] = ":".join(found)
        return variables | self._settings.env

    def _write_manifest(
        self, limit_s: float, generated: list[str], baseline: Baseline | None = None
    ) -> None:
        settings = self._settings
        selection = self._selection
        repository: dict[str, Any] = {
            "path": str(selection.root),
            "commit": selection.commit,
            "prefix": selection.prefix,
            **settings.commands,
            "output": selection.outputs,
            "eval_sees_edits": settings.eval_sees_edits,
            "metric": settings.metric,
            "unit": baseline and baseline.unit,
            "data": selection.data,
            "hide": selection.mounted_hidden,
            "left_out": [*selection.submodules, *generated],
            "links": selection.links,
            "ignored_above": selection.ignored_above(),
        }
        environment = self._environment.keys | {
            "variables": self._variables(),
            "gpus": settings.gpus or None,
            "memory": settings.memory and format_size(settings.memory),
            "disk": settings.disk and format_size(settings.disk),
            "processes": settings.processes,
        }
        waives = ["isolation", "score-channel"] if settings.scorer_runs_edits else None
        self._draft.manifest(
            selection.root.name,
            description=f"{settings.direction.capitalize()} {settings.metric}",
            direction=settings.direction,
            submit=selection.edit,
            repository={key: value for key, value in repository.items() if value},
            score={"baseline": baseline and baseline.mean},
            budget={"time": settings.time and _seconds(settings.time)},
            environment=environment,
            judge={"timeout": _seconds(limit_s), "snapshot_every": 0},
            confirmation={
                "repeats": settings.repeats,
                "grading_time": baseline and _seconds(baseline.grading_s),
            },
            origin={"format": "repository", "digest": selection.commit, "waives": waives},
        )


def _seconds(seconds: float) -> str:
    return f"{max(round(seconds, 3), 0.001):.12g}s"
