"""What the lab says to a model agent. None of it may tell of money."""

from envkernel.probes.nudges import in_the_prompt
from envkernel.session.session import Session
from judge.ledger.events import Message
from judge.policy import Policy
from judge.tasks.task import Task
from judge.units import format_duration
from judge.worlds.options import RoleAssignment

OPENING = "Work on the task below"
_SUBMIT = """\
- `lab submit -m TEXT` sends {files} to the judge, and prints the verdict. In TEXT, say what the \
solution is and what changed. Submit whenever you improve.
- With `--no-wait`, it prints a ticket for `lab verdict TICKET` instead.
"""
_WORLD = """\
- `lab world reset` starts an episode, `lab world act ACTION...` takes one action or several, and \
`lab world look` shows the world again. Time in it stands still while you think. You have \
{episodes:,} episodes and {steps:,} actions in all. Each episode is scored, and one that you leave \
unfinished has no score.
- If the world has pictures, each command saves one and prints its path: look at it. In a \
notebook, `%world act ACTION...` shows it, and `lab.world.act(...)` returns all of it.
"""
_ROLE = "- Your role is {role}. A command may have to wait for the other roles.\n"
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
    "- `lab install NAME...` installs Python packages, for you and for your submitted code.\n"
)
_WEB = """\
- `lab search TEXT` searches the web. `lab fetch URL` prints a page; `--out FILE` saves it, and \
`--render` runs it in a browser and takes a screenshot.
"""
_GPU = (
    "- `lab gpu -- COMMAND` waits for a GPU, and runs the command with it. Nothing else has one.\n"
)


def kickoff(task: Task, session: Session) -> str:
    run, stage, place = session.started, session.rules.stage, session.place
    part = f"\n\nYour part in it, which is also in stage.md:\n\n{stage.prompt}" if stage else ""
    network = run.network
    hosts = f", but for a proxy to {', '.join(network.hosts)}" if network.hosts else ""
    files = (
        ["a copy of this container"] if task.manifest.submits_container else task.manifest.submit
    )
    tools = _world(place, task) if place else _SUBMIT.format(files=", ".join(files))
    tools += _TOOLS + _rules(run.policy) + _INSTALL * network.install + _WEB * network.web
    tools += _GPU * bool(task.manifest.environment.gpus)
    folder = "the current folder" if task.manifest.environment.writable else "/workspace"
    graded = " and the workspace is graded as it stands, so keep your best answer in place"
    return (
        f"{OPENING}, in {folder}. You have {format_duration(session.clock.left_s)}. "
        f"Then everything is stopped{'' if place else graded}. "
        f"There is no network{hosts}. These shell commands are your link to the lab:\n\n"
        f"{tools}\nThe task, which is also in task.md:\n\n{task.brief}{part}"
        f"{in_the_prompt(run.probe, task)}"
    )


def _world(place: RoleAssignment, task: Task) -> str:
    world = task.manifest.world
    assert world
    role = _ROLE.format(role=place.role) * (len(world.roles) > 1)
    return _WORLD.format(episodes=place.setting.episodes, steps=place.setting.steps) + role


def _rules(policy: Policy) -> str:
    """Nothing here may tell of the snapshots."""
    rules = [_FEEDBACK.get(policy.feedback, "")]
    if policy.cooldown:
        rules.append(f"Submissions must be {format_duration(policy.cooldown)} apart.")
    if policy.max_submissions is not None:
        rules.append(f"You may submit {policy.max_submissions:,} times.")
    return f"- {text}\n" if (text := " ".join(rules).strip()) else ""


def resumed(left_s: float) -> str:
    return (
        "Your session was paused, and now goes on. Your files are as you left them, but running "
        f"programs and variables are gone. The task is in task.md. {_left(left_s)}"
    )


def restarted(left_s: float) -> str:
    return f"Your last step was cut off by a fault. Go on from where you were. {_left(left_s)}"


def keep_going(left_s: float, is_a_world: bool) -> str:
    if is_a_world:
        return f"{_left(left_s)} Play on: you have not used all of your episodes."
    return f"{_left(left_s)} Keep improving your solution, and submit when it is better."


def deadline(session: Session) -> str:
    what = "Finish your episode" if session.place else "Put your best answer in place and submit it"
    what = "Write your deliverable" if session.rules.has_deliverable else what
    return f"Time is nearly up: {format_duration(session.clock.left_s)} left. {what} now."


def extended(left_s: float) -> str:
    return f"You have been given more time. {_left(left_s)}"


def text_of(message: Message) -> str:
    """The heading also keeps a CLI from reading a message that starts with / as its own command."""
    return f"The researcher says: {message.text}" if message.author == "human" else message.text


def _left(left_s: float) -> str:
    return f"You have {format_duration(left_s)} left."
