"""An agent as another package would write it: `--agent counting:FROM` submits one number more
each time that it is started."""

from envkernel import BadInput
from envkernel.agents.base import Capabilities


class Counting:
    capabilities = Capabilities(reads_prompts=False, obeys=("effort",))

    def __init__(self, argument, options):
        if not argument.isdecimal():
            raise BadInput("The agent 'counting' needs a number, as in counting:40.")
        self._first = int(argument) + options.seed
        self._effort = options.run["effort"]

    async def work(self, session):
        number = self._first + len(session.memory.recall())
        session.memory.add(number)
        session.transcript.thought("text", f"{session.briefing.task.name}, effort {self._effort}")
        code = f"!echo {number} > answer.json; lab submit; echo in $SANDBOX_NAME"
        await session.cells.run(code, timeout_s=60, limit=1000)
