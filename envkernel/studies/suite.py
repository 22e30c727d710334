"""A study over every task in a folder. A task that cannot be used costs only itself."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from envkernel.grading.catalog import find_task
from envkernel.models.prices import parse_cost
from envkernel.studies.cell import GridCell, Skipped
from envkernel.studies.file import Arm, StudyFile, name_from, options_of
from envkernel.studies.grid import MOST_CELLS, Crosser, Study, require_anchors_in_order, seeded
from judge.errors import BadInput, LabError
from judge.formats.suite import tasks_below
from judge.ledger.home import Home
from judge.ledger.studies import NAME_RULE, StudyFolder, is_study_name
from judge.tasks.task import Task

_WITHOUT_A_MODEL = ("baseline", "reference")
_SAYS_NOTHING = ("tasks", "examples", "recipes", "last", "")
"""As the name of a suite's folder."""
_MOST_NAMED = 10


@dataclass(frozen=True)
class Suite:
    folder: Path
    agents: Sequence[str]
    models: Sequence[str]
    attempts: int
    only: Sequence[str]
    """Globs, of which a task's name or its path in the folder must match one."""
    name: str | None
    params: dict[str, Any]
    options: Mapping[str, Any]
    """Of every run."""

    def study(self, home: Home, max_cost: str | float | None) -> Study:
        """Raises BadInput for a mistake that is not one task's."""
        paths = self._paths()
        arms = self._arms()
        if not 1 <= self.attempts <= MOST_CELLS // (len(paths) * len(arms)):
            raise BadInput(f"-k must be 1 or more, and make at most {MOST_CELLS:,} runs.")
        cap = None if max_cost is None else parse_cost(max_cost, "--max-cost")
        file = StudyFile(name=self._study_name(), arms=arms, **options_of(self.options).given)
        folder = StudyFolder(home, file.name)
        if folder.exists and folder.kind != "suite":
            raise BadInput(f"There is another kind of study called {folder.name}. Give --name.")
        crosser = Crosser(file, Path.cwd(), home, cap is not None, [])
        skipped: list[Skipped] = []
        cells = []
        for task in self._tasks(paths, skipped):
            for arm in arms:
                try:
                    cells.append(_of_a_suite(crosser.cell(task, arm, {}, {})))
                except LabError as error:
                    skipped.append(Skipped(task.name, str(error), arm.label))
        require_some_task([arm.label for arm in arms], cells, skipped)
        # Attempt by attempt, so that a benchmark which is cut short has all arms alike.
        every = [seeded(cell, seed) for seed in range(self.attempts) for cell in cells]
        return Study(folder, every, cap, skipped)

    def _paths(self) -> list[Path]:
        if not self.folder.is_dir():
            raise BadInput(f"{self.folder} is not a folder. A suite is a folder of tasks.")
        paths = tasks_below(self.folder)
        if not paths:
            raise BadInput(f"There is no task in {self.folder}, in any format that EnvLab reads.")
        chosen = [path for path in paths if self._is_chosen(path)]
        if not chosen:
            some = ", ".join(self._place(path) for path in paths[:_MOST_NAMED])
            raise BadInput(f"--only {' '.join(self.only)} matches no task, such as {some}.")
        return chosen

    def _is_chosen(self, path: Path) -> bool:
        names = self._place(path), path.name.removesuffix(".json")
        return not self.only or any(fnmatch(name, glob) for name in names for glob in self.only)

    def _place(self, path: Path) -> str:
        return path.name if path == self.folder else str(path.relative_to(self.folder))

    def _tasks(self, paths: list[Path], skipped: list[Skipped]) -> Iterator[Task]:
        places: dict[str, str] = {}
        for path in paths:
            place = self._place(path)
            try:
                task = find_task(path)
                require_anchors_in_order(task, place)
            except (LabError, OSError) as error:
                skipped.append(Skipped(place, str(error)))
                continue
            if places.setdefault(task.name, place) == place:
                yield task
            else:
                reason = f"Its name, {task.name}, is that of {places[task.name]} too. Rename one."
                skipped.append(Skipped(place, reason))

    def _arms(self) -> list[Arm]:
        """Each agent with each model."""
        arms = {}
        agents: Sequence[str | None] = [*self.agents] or [None]
        models: Sequence[str | None] = [*self.models] or [None]
        for agent, model in itertools.product(agents, models):
            given = {"agent": agent, "model": None if agent in _WITHOUT_A_MODEL else model}
            label = " ".join(filter(None, given.values())) or "baseline"
            arms[label] = Arm(label=label, params=self.params, **options_of(given).given)
        if self.models and not any(arm.given.get("model") for arm in arms.values()):
            raise BadInput(f"The agent '{self.agents[0]}' uses no model. Leave out --model.")
        return list(arms.values())

    def _study_name(self) -> str:
        if self.name is None:
            names = (name_from(folder.name) for folder in (self.folder, *self.folder.parents))
            return next((name for name in names if name not in _SAYS_NOTHING), "suite")
        if not is_study_name(self.name):
            raise BadInput(f"--name: {self.name!r} must be {NAME_RULE}.")
        return self.name


def require_some_task(
    arms: Sequence[str], cells: Sequence[GridCell], skipped: Sequence[Skipped]
) -> None:
    """An arm that no task can take is itself the mistake. Raises BadInput."""
    taken = {cell.condition for cell in cells}
    for arm in arms:
        if arm not in taken:
            first: dict[str, str] = {}
            for each in skipped:
                if each.arm in ("", arm):
                    first.setdefault(each.reason, each.task)
            lines = [f"{task}: {reason}" for reason, task in first.items()][:_MOST_NAMED]
            raise BadInput("\n".join([f"No task can run with {arm}, so none was started.", *lines]))


def _of_a_suite(cell: GridCell) -> GridCell:
    if "inject" in cell.request.options:
        raise BadInput("--inject is for a probe, which a study file runs.")
    return replace(cell, report="suite", request=cell.request._replace(defers_views=True))
