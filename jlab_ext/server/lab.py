"""What the panes ask about the lab as a whole."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from envkernel.grading.catalog import address_of, exact_address_of, find_task
from envkernel.host.options import OPTIONS, RunOptions, require_known, takes_options
from envkernel.host.request import Request
from envkernel.host.resources import NOTEBOOKS
from envkernel.supervisor.handle import launch_run
from jlab_ext.server.overview import Overview
from jlab_ext.server.run_panes import NotFound, RunPanes
from judge.errors import LabError
from judge.ledger.home import Home
from judge.tasks.catalog import BUNDLED, tasks_in
from judge.tasks.task import Task
from judge.units import format_duration

_RUNS_KEPT_OPEN = 32
_FROM_A_PAGE = [each for each in OPTIONS.values() if each.name not in ("agent", "home", "detach")]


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
        folders = [self._root / folder.lstrip("/"), self._root]
        if not Path(os.path.normpath(folders[0])).is_relative_to(self._root):
            raise NotFound(f"'{folder}' lies outside the folder that JupyterLab shows.")
        own = [path for at in folders for path in (*tasks_in(at), *tasks_in(at / "tasks"))]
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

    @takes_options(_FROM_A_PAGE)
    def start(self, task: str, agent: str, **options: Any) -> dict[str, Any]:
        """Start a run that outlives this server. With the agent `human`, it awaits a notebook."""
        require_known(options, [each.name for each in _FROM_A_PAGE], "A run")
        chosen = self._task(task)
        filled = {name: value for name, value in options.items() if value != ""}
        own = {"agent": agent, "home": self._home.path, "detach": True}
        request = Request(
            exact_address_of(chosen),
            RunOptions.of(filled | own),
            client="human" if agent == "human" else None,
            cwd=str(self._root),
        )
        run = launch_run(request)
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
