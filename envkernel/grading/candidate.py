"""`submission.run`: submitted code in a fresh sandbox of its own, timed from outside."""

import asyncio
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from envkernel.sandbox import streams
from envkernel.sandbox.base import WORKSPACE, File
from envkernel.sandbox.site import Site
from judge.units import format_duration


class RunRequest(BaseModel):
    argv: list[str] = Field(min_length=1)
    stdin: str
    timeout: float | None = Field(gt=0)


async def run_candidate(
    site: Site, files: Mapping[str, File], request: RunRequest
) -> dict[str, Any]:
    """Return the fields of an Execution, or `invalid` with the reason.

    The reason names no argument and quotes no output, since either may reveal a hidden case.
    """
    sandbox = await site.candidate()
    try:
        await sandbox.copy_in(files, WORKSPACE)
        async with asyncio.timeout(request.timeout):
            result = await streams.run(sandbox, request.argv, request.stdin)
    except TimeoutError:
        limit = format_duration(request.timeout or 0)
        return {"invalid": f"the submitted code ran past its time limit of {limit}"}
    finally:
        await sandbox.kill()
    if sandbox.failure:
        return {"invalid": f"the submitted code {sandbox.failure}"}
    return result._asdict()
