"""A command that the engine starts in a container. Unlike process 1, it can be any user."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future

from envkernel.sandbox.base import SandboxError
from envkernel.sandbox.docker.engine import engine, explained
from envkernel.sandbox.streams import Result

_KEPT = 64 * 1024
_POLL_S = 0.02


async def execute(
    container: str,
    user: str,
    argv: Sequence[str],
    env: Mapping[str, str],
    on_output: Callable[[bytes], None] = lambda data: None,
) -> Result:
    """With only the last of its output. `on_output` is called in another thread."""
    done: Future[Result] = Future()
    done.set_running_or_notify_cancel()

    def work() -> None:
        try:
            with explained("run a command in a container"):
                done.set_result(_follow(container, user, argv, env, on_output))
        except SandboxError as error:
            done.set_exception(error)

    # It lasts as long as the command, which may be as long as the container: so not in a pool.
    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(done)


def _follow(
    container: str,
    user: str,
    argv: Sequence[str],
    env: Mapping[str, str],
    on_output: Callable[[bytes], None],
) -> Result:
    api = engine().api
    began = time.perf_counter()
    command = api.exec_create(container, list(argv), user=user, environment=dict(env))
    stdout = b""
    stderr = b""
    stream = api.exec_start(command, stream=True, demux=True)
    with stream._response:
        for out, err in stream:
            on_output(out or err)
            stdout = (stdout + (out or b""))[-_KEPT:]
            stderr = (stderr + (err or b""))[-_KEPT:]
    while (state := api.exec_inspect(command))["Running"]:  # It may have closed its streams.
        time.sleep(_POLL_S)
    printed = stdout.decode(errors="replace"), stderr.decode(errors="replace")
    return Result(*printed, state["ExitCode"], time.perf_counter() - began)
