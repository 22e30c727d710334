"""What the panes ask about the lab as a whole."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from envkernel.grading.catalog import address_of, exact_address_of, find_task
from envkernel.host.resources import NOTEBOOKS
from envkernel.supervisor.handle import Run
from jlab_ext.server.overview import Overview
from jlab_ext.server.run_panes import NotFound, RunPanes
from judge.errors import LabError
from judge.ledger.home import Home
from judge.tasks.catalog import BUNDLED, tasks_in
from judge.tasks.task import Task
from judge.units import format_duration

_RUNS_KEPT_OPEN = 32


class Lab:
    def __init__(self, home: Home, root: Path) -> None:
        """`root` is the folder that JupyterLab shows. Paths from the page are relative to it."""
        self._home = home
        self._root = root
        self._overview = Overview(home)
        self._open = lru_cache(_RUNS_KEPT_OPEN)(lambda folder: RunPanes(folder, root))

    def panes(self, run_id: str) -> RunPanes:
        if (folder := self._home.exactly(run_id)) is None:
            raise NotFound(f"There is no run '{run_id}' in {self._home.path}.")
        return self._open(folder)

    def runs(self) -> list[dict[str, Any]]:
        return self._overview.rows()

    def tasks(self, folder: str = "") -> list[dict[str, Any]]:
        """The tasks in `folder`, in the root and in their `tasks` folders; then the bundled."""
        places = [self._root / folder.lstrip("/"), self._root]
        if not Path(os.path.normpath(places[0])).is_relative_to(self._root):
            raise NotFound(f"'{folder}' lies outside the folder that JupyterLab shows.")
        own = [path for place in places for path in (*tasks_in(place), *tasks_in(place / "tasks"))]
        found = []
        for path in dict.fromkeys([*own, *tasks_in(BUNDLED)]):
            name = path.name if path.parent == BUNDLED else f"./{path.relative_to(self._root)}"
            choice: dict[str, Any] = {"task": name, "time": ""}
            try:
                manifest = Task.load(path).manifest
                choice["time"] = format_duration(manifest.budget.time)
                found.append(choice | {"description": manifest.description})
            except LabError as error:
                found.append(choice | {"description": str(error)})
        return found

    def start(
        self,
        task: str,
        agent: str,
        time: str | None = None,
        model: str | None = None,
        cost: str | None = None,
        price: str | None = None,
        rounds: str | None = None,
        approaches: str | None = None,
    ) -> dict[str, Any]:
        """Start a run that outlives this server. With the agent `human`, it awaits a notebook."""
        chosen, counts = self._task(task), {"rounds": rounds, "approaches": approaches}
        run = Run._launch(
            task=exact_address_of(chosen),
            **{"client" if agent == "human" else "agent": agent},
            time=time,
            model=model,
            cost=cost,
            price=price,
            options={name: count for name, count in counts.items() if count},
            cwd=str(self._root),
            home=str(self._home.path),
            detach=True,
        )
        is_a_world = bool(chosen.manifest.world)
        return {"id": run.id, "name": chosen.name, "task": address_of(chosen), "world": is_a_world}

    def example(self, name: Literal["tutorial", "monitor", "queries"]) -> Any:
        return json.loads((NOTEBOOKS / f"{name}.ipynb").read_bytes())

    def _task(self, name: str) -> Task:
        path = self._root / os.path.expanduser(name.strip())
        with suppress(LabError):
            if not os.path.exists(path):
                return find_task(name.strip())
        return find_task(path)
