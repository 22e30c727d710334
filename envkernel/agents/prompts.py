"""What the lab says to a model agent. None of it may tell of money."""

from judge.ledger.events import Message, Stage
from judge.units import format_duration

OPENING = "Work on the task below, in /workspace."
_TOOLS = """\
- `lab submit -m TEXT` sends {files} to the judge, and prints the verdict. In TEXT, say what the \
solution is and what changed. Submit whenever you improve.
- `lab scores` lists your verdicts, and `lab time` shows the time left.
- `lab say TEXT` tells the researcher something. `lab ask TEXT` waits briefly for an answer, but \
there may be nobody there.
"""


def kickoff(brief: str, submit: list[str], left_s: float, stage: Stage | None) -> str:
    part = f"\n\nYour part in it, which is also in stage.md:\n\n{stage.prompt}" if stage else ""
    return (
        f"{OPENING} You have {format_duration(left_s)}. Then "
        "everything is stopped and the workspace is graded as it stands, so keep your best answer "
        "in place. There is no network. These shell commands are your link to the lab:\n\n"
        f"{_TOOLS.format(files=', '.join(submit))}\nThe task, which is also in task.md:\n\n{brief}"
        f"{part}"
    )


def resumed(left_s: float) -> str:
    return (
        "Your session was paused, and now goes on. Your files are as you left them, but running "
        f"programs and variables are gone. The task is in task.md. {_left(left_s)}"
    )


def restarted(left_s: float) -> str:
    return f"Your last step was cut off by a fault. Go on from where you were. {_left(left_s)}"


def keep_going(left_s: float) -> str:
    return f"{_left(left_s)} Keep improving your solution, and submit when it is better."


def deadline(left_s: float, stage: Stage | None) -> str:
    if stage and stage.kind != "implement":
        return f"Time is nearly up: {format_duration(left_s)} left. Write your deliverable now."
    return (
        f"Time is nearly up: {format_duration(left_s)} left. Put your best answer in place and "
        "submit it now."
    )


def extended(left_s: float) -> str:
    return f"You have been given more time. {_left(left_s)}"


def text_of(message: Message) -> str:
    """The heading also keeps a CLI from reading a message that starts with / as its own command."""
    return f"The researcher says: {message.text}" if message.author == "human" else message.text


def _left(left_s: float) -> str:
    return f"You have {format_duration(left_s)} left."
