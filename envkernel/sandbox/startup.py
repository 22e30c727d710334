"""Start a writable sandbox's own programs, and wait until they are healthy."""

import asyncio
import time

from envkernel.sandbox.base import CannotStart, Sandbox, SandboxError
from envkernel.sandbox.controls import Controls, controls_of
from envkernel.sandbox.streams import in_shell
from judge.tasks.container import Health
from judge.units import format_duration

_TO_HAND_OVER_S = 10
"""An ENTRYPOINT that is itself the server never does."""


async def start_up(sandbox: Sandbox, entrypoint: bool, health: Health | None) -> None:
    """Call this once its ways out are open. Raises CannotStart.

    Only a fresh one must be healthy: what a session has broken is for its tests to judge.
    """
    if not (entrypoint or health):
        return
    controls = controls_of(sandbox)
    try:
        if entrypoint:
            await controls.start_entrypoint(0 if health else _TO_HAND_OVER_S)
        if health:
            await require_health(controls, health)
    except SandboxError as error:
        if controls.is_fresh:
            controls.stop_keeping()  # So that the next try is a fresh one too.
            raise CannotStart(str(error)) from None


async def require_health(controls: Controls, health: Health, user: str | None = None) -> None:
    """Raises SandboxError."""
    began = time.monotonic()
    failures = 0
    while True:
        is_starting = time.monotonic() - began < health.start_period
        problem = await _problem(controls, health, user)
        if not problem:
            return
        if not is_starting:
            failures += 1
            if failures >= health.retries:
                raise SandboxError(f"The health check `{health.command}` {problem}")
        await asyncio.sleep(health.start_interval if is_starting else health.interval)


async def _problem(controls: Controls, health: Health, user: str | None) -> str:
    try:
        async with asyncio.timeout(health.timeout):
            ran = await controls.run_as(user, in_shell(health.command))
    except TimeoutError:
        return f"took more than {format_duration(health.timeout)}."
    if ran.returncode:
        return f"exited with status {ran.returncode}. {(ran.stderr or ran.stdout)[-500:]}".strip()
    return ""
