"""`reference`: the task's own solution, to see that a suite works before paying for it."""

import shlex

from envkernel.agents.command import CommandAgent
from envkernel.sandbox.variables import resolved
from envkernel.session.agent import SOLUTION, AgentOptions, Capabilities
from judge.errors import BadInput
from judge.formats.judges import as_script


class ReferenceAgent(CommandAgent):
    capabilities = Capabilities(
        reads_prompts=False, sees_solution=True, uses=("skills", "stdio MCP", "http MCP", "sse MCP")
    )

    def __init__(self, argument: str, options: AgentOptions) -> None:
        task = options.task
        if argument:
            raise BadInput("The agent 'reference' takes no argument.")
        if options.access:
            raise BadInput("The agent 'reference' uses no model. Leave out --model, or --agent.")
        if task.solution is None:
            raise BadInput(f"{task.name} has no solution/, so it has no reference to run.")
        task.files("solution")  # What cannot be copied must show before the run.
        if task.manifest.submits_container:
            # What a script leaves is graded whatever its status, and a copy of it is slow to make.
            command = f"{shlex.join(as_script(f'{SOLUTION}/solve.sh'))} || true"
        else:
            command = f"cp -R {SOLUTION}/. . && {{ lab submit || true; }}"
        super().__init__(command, options)
        self._variables = resolved(task.manifest.container.solution_variables)
