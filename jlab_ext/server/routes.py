"""The HTTP routes of the panes. Each is a method of Lab or RunPanes, with checked arguments."""

import asyncio
import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from pydantic import ValidationError, validate_call
from tornado import web

from jlab_ext.server.lab import Lab
from jlab_ext.server.run_panes import NotFound, RunPanes
from judge.errors import BadInput, LabError
from judge.validation import reason_of

Operation = Callable[..., Any]

_OF_THE_LAB: dict[tuple[str, str], Operation] = {
    ("GET", "tasks"): Lab.tasks,
    ("GET", "example"): Lab.example,
    ("GET", "runs"): Lab.runs,
    ("POST", "runs"): Lab.start,
}
_OF_A_RUN: dict[tuple[str, str], Operation] = {
    ("GET", "news"): RunPanes.news,
    ("GET", "brief"): RunPanes.brief,
    ("GET", "cells"): RunPanes.cells,
    ("GET", "figure"): RunPanes.figure,
    ("GET", "difference"): RunPanes.difference,
    ("POST", "report"): RunPanes.report,
    ("POST", "stop"): RunPanes.stop,
    ("POST", "resume"): RunPanes.resume,
    ("POST", "extend"): RunPanes.extend,
    ("POST", "say"): RunPanes.say,
    ("POST", "submit"): RunPanes.submit,
    ("POST", "run-cell"): RunPanes.run_cell,
    ("POST", "interrupt"): RunPanes.interrupt,
}
_CHECKED = {each: validate_call(each) for each in (*_OF_THE_LAB.values(), *_OF_A_RUN.values())}
_THREADS = ThreadPoolExecutor(32, "envlab")
"""Enough that requests which wait for a slow judge never hold up the timer."""

_FIELDS = {
    "extra-time": "“Time to add”",
    "extra-cost": "“Money to add”",
    "cost": "“Cost limit”",
    "price": "“Price”",
    "model": "“Model”",
    "rounds": "“Rounds”",
    "approaches": "“Approaches”",
    "agent": "“Agent”",
    "workspace": "`envlab run --workspace`",
}
"""The lab's errors name options as the command line does, and the dialogs have fields."""
_OPTION = re.compile(f"--({'|'.join(_FIELDS)})")


def routes(lab: Lab) -> list[tuple[str, type[APIHandler], dict[str, Lab]]]:
    patterns = (r"/envlab/api/runs/(?P<run_id>.*)/(?P<name>[^/]*)", r"/envlab/api/(?P<name>.*)")
    return [(pattern, Handler, {"lab": lab}) for pattern in patterns]


class Handler(APIHandler):
    auth_resource = "envlab"

    def initialize(self, lab: Lab) -> None:
        self._lab = lab

    @web.authenticated
    @authorized
    async def get(self, name: str, run_id: str | None = None) -> None:
        self._track_activity = False  # A page that only polls must not keep an idle server alive.
        # JupyterLab adds a bare number to each URL, to defeat caches.
        given = self.request.query_arguments.keys() - {"token", "_xsrf"}
        names = (each for each in given if not each.isdecimal())
        await self._answer(name, run_id, {each: self.get_query_argument(each) for each in names})

    @web.authenticated
    @authorized
    async def post(self, name: str, run_id: str | None = None) -> None:
        await self._answer(name, run_id, self.get_json_body() or {})

    async def _answer(self, name: str, run_id: str | None, arguments: object) -> None:
        try:
            answer = await asyncio.wrap_future(_THREADS.submit(self._call, name, run_id, arguments))
        except (LabError, OSError) as error:
            wrong = 404 if isinstance(error, NotFound) else 400
            self.set_status(wrong if isinstance(error, BadInput) else 409)
            answer = {"message": _OPTION.sub(lambda found: _FIELDS[found[1]], str(error))}
        await self.finish(json.dumps(answer))

    def _call(self, name: str, run_id: str | None, arguments: object) -> object:
        subject = self._lab if run_id is None else self._lab.panes(run_id)
        operations = _OF_THE_LAB if run_id is None else _OF_A_RUN
        if (operation := operations.get((self.request.method or "", name))) is None:
            raise NotFound(f"There is no route {self.request.method} {self.request.path}")
        if not isinstance(arguments, dict):
            raise BadInput("The body must be a JSON object.")
        try:
            return _CHECKED[operation](subject, **arguments)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise BadInput(f"'{error['loc'][0]}': {reason_of(error)}.") from None
