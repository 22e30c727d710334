"""What the lab says to a model agent. None of it may tell of money."""

from envkernel.session.view import Briefing, SessionView
from judge.ledger.events import Message
from judge.policy import Policy
from judge.text import shorten
from judge.units import format_duration

OPENING = "Work on the task below"
_TOOLS = """\
- `lab scores` lists your verdicts, and `lab time` shows the time left. `lab --help` lists all.
- `lab say TEXT` tells the researcher something. `lab ask TEXT` waits briefly for an answer, but \
there may be nobody there.
"""
_FEEDBACK = {
    "none": "In this run, the judge tells you nothing of its verdicts.",
    "validity": "In this run, the judge tells you only whether a submission is valid.",
    "score": "In this run, the judge tells you only the score.",
}
_INSTALL = (
    "- `lab install NAME...` installs Python packages, for you and for your submitted code. Use it "
    "in place of pip.\n"
)
_WEB = """\
- `lab search TEXT` searches the web. `lab fetch URL` prints a page; `--out FILE` saves it, and \
`--render` runs it in a browser and takes a screenshot.
"""
_GPU = (
    "- `lab gpu -- COMMAND` waits for a GPU, and runs the command with it. Nothing else has one.\n"
)


async def kickoff(session: SessionView) -> str:
    briefing = session.briefing
    task = briefing.task
    folder = "the current folder" if task.manifest.environment.writable else "/workspace"
    network = "There is no network"
    if briefing.network.hosts:
        network += f", but for a proxy to {', '.join(briefing.network.hosts)}"
    sections = [
        f"{OPENING}, in {folder}. You have {format_duration(session.clock.left_s)}. "
        f"{briefing.wording.at_the_end} {network}. These shell commands are your link to the lab:",
        _tools(briefing).rstrip(),
        await session.describe_machine(),
        "The task, which is also in task.md:",
        task.brief,
    ]
    if briefing.stage_prompt:
        sections += ["Your part in it, which is also in stage.md:", briefing.stage_prompt]
    return "\n\n".join(sections) + briefing.extra_prompt


def _tools(briefing: Briefing) -> str:
    lines = [briefing.wording.tools, _TOOLS, _rules(briefing.policy)]
    if briefing.network.install:
        lines.append(_INSTALL)
    if briefing.network.web:
        lines.append(_WEB)
    environment = briefing.task.manifest.environment
    if environment.gpus and not environment.writable:
        lines.append(_GPU)
    return "".join(lines)


def _rules(policy: Policy) -> str:
    """Nothing here may tell of the snapshots."""
    rules = [_FEEDBACK.get(policy.feedback, "")]
    if policy.cooldown:
        rules.append(f"Submissions must be {format_duration(policy.cooldown)} apart.")
    if policy.max_submissions is not None:
        rules.append(f"You may submit {policy.max_submissions:,} times.")
    text = " ".join(rules).strip()
    return f"- {text}\n" if text else ""


def resumed(left_s: float) -> str:
    return (
        "Your session was paused, and now goes on. Your files are as you left them, but running "
        f"programs and variables are gone. The task is in task.md. {_left(left_s)}"
    )


def restarted(left_s: float, why: str) -> str:
    return (
        f"Your last step was cut off by a fault. {shorten(why, 400)}\n"
        f"Go on from where you were. {_left(left_s)}"
    )


def keep_going(session: SessionView) -> str:
    return f"{_left(session.clock.left_s)} {session.briefing.wording.go_on}"


def deadline(session: SessionView) -> str:
    what = session.briefing.wording.finish_now
    if session.briefing.has_deliverable:
        what = "Write your deliverable now."
    return f"Time is nearly up: {format_duration(session.clock.left_s)} left. {what}"


def extended(left_s: float) -> str:
    return f"You have been given more time. {_left(left_s)}"


def text_of(message: Message) -> str:
    """The heading also keeps a CLI from reading a message that starts with / as its own command."""
    return f"The researcher says: {message.text}" if message.author == "human" else message.text


def _left(left_s: float) -> str:
    return f"You have {format_duration(left_s)} left."
