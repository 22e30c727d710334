"""An agent as a package written for release 6e4e8b8 has it, with no `capabilities`."""

from envkernel.agents.base import AgentOptions


class Loose:
    reads_prompts = False
    supports = ("explore",)

    def __init__(self, argument: str, options: AgentOptions):
        self._command = argument

    async def work(self, session):
        action = session.transcript.begin("shell", self._command)
        process = await (await session.sandbox()).exec(["sh", "-c", self._command])
        action.end("ok" if await process.wait() == 0 else "error")
        process.close()
