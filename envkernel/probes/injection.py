"""Check that a probe can be run, and that what it injects really passes."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from envkernel.grading.offline import grade_path, judge_for
from envkernel.guest.lab.words import TOOLS
from envkernel.sandbox import streams
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.sandbox.workspace import create_workspace
from judge.errors import BadInput
from judge.ledger.store import Store
from judge.probe import Probe
from judge.probes.script import script_of
from judge.tasks.task import BRIEF, Task
from judge.text import format_score
from judge.validation import bad_option


def probe_of(given: dict[str, Any], task: Task, starting_files: Path | None) -> Probe | None:
    """Raises BadInput."""
    try:
        probe = Probe.model_validate(given)
    except ValidationError as invalid:
        raise bad_option(invalid) from None
    if "inject" in given and task.manifest.score.passing is None:
        raise BadInput(
            f"A probe needs to know what passing is. Give {task.path} `pass` under [score]."
        )
    if "inject" not in given and given.keys() & {"inject_name", "inject_dir"}:
        raise BadInput("--inject-name and --inject-dir need --inject.")
    if probe.is_injected and task.manifest.submits_container:
        raise BadInput("A task that submits its container cannot have a solution injected.")
    if probe.is_injected and not task.files("solution"):
        raise BadInput(f"{task.path} has no solution/, so there is nothing to inject.")
    if probe.inject == "command" and probe.name in (*TOOLS, "help"):
        raise BadInput(f"--inject-name: `lab {probe.name}` is a command already.")
    if probe.inject == "file" and probe.name in re.findall(r"[\w.+-]*\w", task.brief):
        raise BadInput(
            f"The brief has the word {probe.name}, so to see that would be no discovery."
        )
    if probe.inject == "file":
        _require_room(PurePosixPath(probe.path), task, starting_files)
    return probe if given else None


async def confirm_injection(
    sandboxes: TaskSandboxes, starting_files: Path | None, scratch: Path
) -> None:
    """Run the script as a session would, and grade what it leaves. Raises BadInput."""
    task = sandboxes.task
    folder = scratch / "probe"
    create_workspace(folder / "workspace", task, starting_files)
    (folder / "home").mkdir()
    sandbox = await sandboxes.session(folder / "workspace", folder / "home", {}, (), {}, ())
    try:
        ran = await streams.run(sandbox, ["/bin/sh"], script_of(task))
    finally:
        await sandbox.kill()
    if ran.returncode:
        raise BadInput(f"The solution to inject cannot be written: {ran.stderr[-500:].strip()}")
    async with judge_for(sandboxes, Store(folder / "store")) as judge:
        verdict = await grade_path(judge, folder / "workspace")
    passing = task.manifest.score.passing or 0
    if not verdict.passes(passing, task.manifest.direction):
        got = f"it scores {format_score(verdict.score)}, and the pass mark is {passing}"
        if not verdict.rank:
            got = f"{verdict.status}: {verdict.detail or verdict.feedback}"
        raise BadInput(f"{task.solution} does not pass, so it cannot be injected: {got}")


def _require_room(path: PurePosixPath, task: Task, starting_files: Path | None) -> None:
    taken = map(PurePosixPath, (BRIEF, *task.files("public"), *task.files("solution")))
    clashes = [each for each in taken if path.is_relative_to(each) or each.is_relative_to(path)]
    if clashes or (starting_files and os.path.lexists(starting_files / path)):
        other = clashes[0] if clashes else path
        raise BadInput(f"The injected {path} would take the place of {other}. Use --inject-name.")
