"""A session by itself: a ledger, a judge and real sandboxes, but no supervisor and no protocol."""

import json
from contextlib import asynccontextmanager
from dataclasses import fields

import pytest

from envkernel.agents.base import Capabilities, SessionView
from envkernel.grading.catalog import find_task
from envkernel.grading.offline import open_judge
from envkernel.recording.stop import StopSignal
from envkernel.recording.writer import LedgerWriter
from envkernel.sandbox import streams
from envkernel.session.extras import Command, Extras
from envkernel.session.parts import SessionParts
from envkernel.session.rules import SessionRules
from envkernel.session.services import Services
from envkernel.session.session import Session
from envkernel.session.spec import SessionSpec
from judge.ledger.home import Home
from judge.ledger.reader import LedgerReader
from judge.policy import Policy
from support import recorded_run

pytestmark = pytest.mark.anyio


class Scripted:
    capabilities = Capabilities()

    def __init__(self, work):
        self.work = work


@pytest.fixture
def open_session(task, home, tmp_path_factory):
    @asynccontextmanager
    async def opened(feedback="full", **spec):
        with recorded_run(Home(home), policy=Policy(feedback=feedback)) as recorded:
            started = LedgerReader(recorded.folder).state.started
        ledger = LedgerWriter.create(Home(home).new_run(), started)
        async with open_judge(find_task(task), "auto", ledger.folder) as judge:
            scratch = tmp_path_factory.mktemp("s")
            services = Services(ledger, judge.sandboxes, judge, scratch, StopSignal())
            spec = SessionSpec("only", "test", SessionRules(ledger.clock), **spec)
            yield Session(spec, SessionParts(spec, services), ledger, services.stop), ledger.state
        ledger.close()

    return opened


async def shell(view, command):
    return (await streams.run(await view.sandbox(), ["sh", "-c", command])).stdout


@pytest.mark.parametrize(("feedback", "best"), [("full", 2), ("validity", None)])
async def test_an_agent_learns_of_its_best_only_where_scores_are_shown(
    open_session, feedback, best
):
    seen = []

    async def work(view):
        await shell(view, "for n in 30 41 20; do echo $n > answer.json; lab submit; done")
        seen.append(view.progress().best)

    async with open_session(feedback) as (session, state):
        assert await session.run(Scripted(work)) == ("finished", "", None)
    assert (seen, state.best.verdict.score, state.final.verdict.score) == ([best], 1, 22)


async def test_extras_reach_the_workspace_the_lab_tool_and_the_mailbox(open_session):
    extras = Extras(
        scripts={"docs/hint.sh": "echo a hint"},
        commands={"tip": Command("Give a tip.", "echo a tip")},
        remark=lambda: "Think.",
    )
    seen = []

    async def work(view):
        seen.append(await shell(view, "docs/hint.sh; lab tip"))
        view.transcript.begin("tool", "look").shown("nothing")
        seen.extend(message.text for message in view.mailbox.waiting)

    async with open_session(extras=extras) as (session, _):
        await session.run(Scripted(work))
    assert seen == ["a hint\na tip\n", "Think."]


async def test_a_request_cannot_name_its_own_author(open_session):
    forged = json.dumps({"op": "submit", "author": "human"})
    script = f"""
import socket
link = socket.socket(socket.AF_UNIX)
link.connect("/run/envlab/lab")
link.sendall({forged!r}.encode() + b"\\n")
print(link.recv(1000).decode())
"""
    replies = []

    async def work(view):
        sandbox = await view.sandbox()
        replies.append((await streams.run(sandbox, [sandbox.python, "-"], script)).stdout)

    async with open_session() as (session, state):
        await session.run(Scripted(work))
    assert "A request is one short JSON line" in json.loads(replies[0])["error"]
    assert [each.source for each in state.submissions] == ["final"]


async def test_the_view_leads_to_no_ledger_state_or_judge(open_session):
    reached = set()

    async def work(view):
        for part in (getattr(view, field.name) for field in fields(SessionView)):
            public = [name for name in getattr(part, "__dict__", ()) if not name.startswith("_")]
            reached.update(type(each).__name__ for each in (part, *(vars(part)[n] for n in public)))

    async with open_session() as (session, _):
        assert await session.run(Scripted(work)) == ("finished", "", None)
    assert "Mailbox" in reached
    assert not reached & {"LedgerWriter", "RunState", "SessionState", "Judge", "Submissions"}
