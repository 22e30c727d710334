"""Execute a protocol or a report notebook. It is trusted code, in a plain kernel on the host."""

import asyncio
import json
import tempfile
from pathlib import Path
from typing import Any

from envkernel.host.aio import cancel, first
from envkernel.host.processes import helper, papermill
from envkernel.protocols import CONTROL_VARIABLE, SessionFailed
from envkernel.session.kernel import new_connection
from judge.errors import LabError, MachineFault


async def execute_protocol(
    notebook: bytes, parameters: dict[str, Any], output: Path, control: Path, cwd: Path
) -> None:
    """In `cwd`, where the run was first started, if that is still there."""
    scratch = control.parent
    copy = Path(tempfile.mkdtemp(dir=scratch), "protocol.ipynb")
    copy.write_bytes(notebook)
    env = {CONTROL_VARIABLE: str(control)}
    folder = cwd if cwd.is_dir() else None
    await execute_trusted(copy, parameters, output, scratch, "The protocol", env, folder)


async def execute_trusted(
    notebook: Path,
    parameters: dict[str, Any],
    output: Path,
    scratch: Path,
    what: str,
    env: dict[str, str] | None = None,
    cwd: Path | None = None,
) -> None:
    """Raises LabError if a cell fails or the kernel dies."""
    connection = new_connection(scratch)
    file = Path(connection["ip"]).with_suffix(".json")
    file.write_text(json.dumps(connection))
    # Its own IPython folder, so that the user's start-up files have no say in a run.
    env = (env or {}) | {"IPYTHONDIR": str(file.parent), "JPY_PARENT_PID": "1"}
    args = ("-f", str(file), "--HistoryManager.hist_file=:memory:")
    async with (
        helper("envkernel.protocols", *args, env=env, cwd=cwd, may_be_a_fork=True) as kernel,
        papermill() as driver,
    ):
        execution = asyncio.create_task(driver.execute(notebook, connection, parameters, output))
        try:
            await first(execution, kernel.wait())
            if not execution.done():
                raise MachineFault(f"{what}'s kernel died, with status {kernel.returncode}.")
        finally:
            await cancel(execution)
    if error := execution.result():
        _, _, own_words = error.partition(f" raised {SessionFailed.__name__}: ")
        if own_words:
            raise SessionFailed(own_words)
        raise LabError(f"{what} failed: {error}")
