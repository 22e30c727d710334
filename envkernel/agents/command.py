"""`cmd:SHELL COMMAND`: any program, run by bash in the session's sandbox."""

from envkernel.agents.base import AgentOptions
from envkernel.sandbox.streams import Stream, Tail, describe_exit, follow
from envkernel.supervisor.session import Session
from judge.errors import BadInput, LabError


class CommandAgent:
    def __init__(self, command: str, options: AgentOptions) -> None:
        if not command.strip():
            raise BadInput("The agent 'cmd:' needs a command, as in 'cmd:python solve.py'.")
        self._command = command

    async def work(self, session: Session) -> None:
        sandbox = await session.sandbox()
        action = session.transcript.begin("shell", self._command, "agent")
        errors = Tail()

        def record(stream: Stream, text: str) -> None:
            action.write(stream, text)
            if stream == "stderr":
                errors(stream, text)

        try:
            process = await sandbox.exec(["bash", "-c", self._command])
            process.stdin.close()
            returncode = await follow(process, record)
            action.end("ok" if returncode == 0 else "killed" if returncode < 0 else "error")
        finally:
            action.end("killed")
        if returncode:
            last_lines = "\n".join(errors.text.strip().splitlines()[-3:])[-500:]
            how = describe_exit(sandbox, returncode)
            raise LabError(f"The command {how}.\n{last_lines}".strip())
