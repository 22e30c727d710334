"""Read one request on standard input, answer on standard output, and see the run through."""

import asyncio
import atexit
import gc
import json
import logging
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from envkernel.host.lifeline import die_with_holder
from envkernel.host.options import RunOptions
from envkernel.host.request import Request
from envkernel.host.rpc import error_reply
from envkernel.host.scratch import scratch_folder
from judge.errors import LabError


def main() -> None:
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # The search for them is slow.
    gc.disable()  # Loading makes no garbage, and looking for it takes a tenth of the time.
    from envkernel.supervisor.lifecycle import supervise
    from envkernel.supervisor.plain import serve_plain_kernel

    gc.freeze()
    gc.enable()
    fields = json.loads(sys.stdin.readline())
    request = Request(**fields | {"options": RunOptions(fields["options"])})
    if not request.options["detach"]:
        die_with_holder()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    _allow_many_files()
    atexit.register(gc.freeze)  # A last collection would only delay the exit.
    try:
        with scratch_folder() as scratch:
            serve = serve_plain_kernel if request.client and not request.task else supervise
            asyncio.run(serve(request, scratch, _announce))
    except (LabError, OSError) as error:
        print(f"\n{json.dumps(error_reply(error))}")
        sys.exit(1)


def _announce(control: Path, run: Path | None, log: Path) -> None:
    """Answer the launcher. It reads to the end, so all later output goes to `log`."""
    started: dict[str, Any] = {"control": str(control), "run": run and str(run)}
    with log.open("ab") as file:
        print(f"\n{json.dumps({'ok': started})}", flush=True)
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def _allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))


if __name__ == "__main__":
    main()
