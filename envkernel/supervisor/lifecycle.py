"""A supervisor's life: take a new run or an old one, see it through, and publish it."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from envkernel.grading.judge import Judge
from envkernel.grading.offline import keep_figure
from envkernel.host.rpc import Announce, Server
from envkernel.probes.injection import confirm
from envkernel.recording.writer import LedgerWriter
from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.session.agent import programs_of
from envkernel.session.services import Outcome, Services, cut_short
from envkernel.supervisor.git_history import keeping_git_history
from envkernel.supervisor.plan import Plan, Request
from envkernel.supervisor.resume import Resumption, close_unfinished
from envkernel.supervisor.supervisor import Supervisor
from envkernel.web import SEARCH_VARIABLE
from envkernel.worlds.options import confirm_world
from judge.errors import LabError
from judge.ledger.events import RunEnded
from judge.ledger.home import RunFolder
from judge.ledger.store import Store
from judge.progress import tell

if TYPE_CHECKING:
    from envkernel.models.gateway import Gateway

log = logging.getLogger("envlab")


async def supervise(request: Request, scratch: Path, announce: Announce) -> None:
    """Raises LabError, having written nothing, if the run cannot start."""
    control = scratch / "ctl"
    resumption = Resumption(RunFolder(Path(request.resume))) if request.resume else None
    plan = resumption.plan(request) if resumption else Plan.of(request)
    plan.task.digest  # noqa: B018 - a mistake in the data shows before a long build.
    if plan.network.web and not os.environ.get(SEARCH_VARIABLE) and not plan.study:
        tell(f"{SEARCH_VARIABLE} is not set, so `lab search` will not work.")
    for note in [] if plan.study else plan.task.notes:
        tell(note)
    seed = (resumption or request).secret_seed
    sandboxes = TaskSandboxes(plan.task, plan.backend, plan.home, scratch, seed, plan.network.hosts)
    sandboxes.provide(programs_of(plan.first_agent))
    if plan.probe and plan.probe.is_injected:
        await confirm(sandboxes, plan.starting_files, scratch)
    if plan.world:
        await confirm_world(sandboxes, plan.settings, plan.roles)
    folder = resumption.folder if resumption else plan.home.new_run(request.run_id)
    started = plan.first_event(control, sandboxes)
    plan.home.create()
    plan.home.await_publishing(folder)
    ending: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
    async with Judge(sandboxes, Store(folder.store)) as judge:
        ledger = (
            resumption.reopen(plan, control, sandboxes)
            if resumption
            else LedgerWriter.create(folder, started)
        )
        async with keeping_git_history(ledger), _gateway(plan, ledger, ending) as gateway:
            services = Services(
                ledger, sandboxes, judge, gateway, scratch, plan.starting_files, ending
            )
            supervisor = Supervisor(plan, services, control)
            async with Server(supervisor.operations).listening(control):
                announce(control, folder.path, folder.log)
                if resumption:
                    await close_unfinished(ledger, judge)
                status, reason = await supervisor.run()
                await ledger.commit(RunEnded(status=status, reason=reason))
        if shown := ledger.state.best or ledger.state.final:
            await keep_figure(judge, folder, shown)
    _publish(plan, folder)
    ledger.close()


@asynccontextmanager
async def _gateway(
    plan: Plan, ledger: LedgerWriter, ending: asyncio.Future[Outcome]
) -> AsyncIterator["Gateway | None"]:
    if plan.access is None:
        yield None
        return
    from envkernel.models.gateway import Gateway

    gateway = Gateway(plan.access, ledger, partial(cut_short, ending))
    try:
        yield gateway
    finally:
        await gateway.close()


def _publish(plan: Plan, folder: RunFolder) -> None:
    """Write what derives from the ledger. All of it can be made again, so a failure only warns."""
    from judge.report import write_report
    from judge.views import database

    for step in (lambda: database.publish(plan.home, folder), lambda: write_report([folder])):
        try:
            step()
        except (LabError, OSError) as error:
            log.warning("%s", error)
