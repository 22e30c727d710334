"""Turn the value of `--agent` into an agent."""

import os

from envkernel.host.plugins import registered
from envkernel.session.agent import Agent, AgentOptions
from judge.errors import BadInput, suggest

GROUP = "envlab.agents"


def load_agent(spec: str, options: AgentOptions) -> Agent:
    """`spec` is NAME, NAME:ARGUMENT, or the path of a notebook. Raises BadInput."""
    kinds = registered(GROUP)
    name, _, argument = spec.partition(":")
    if name not in kinds:
        if not spec.lower().endswith(".ipynb"):
            if os.path.isfile(spec):
                raise BadInput(f"{spec} is not a notebook. For a script, use 'cmd:COMMAND'.")
            hint = suggest(
                name, {*kinds, "cmd:COMMAND", "FILE.ipynb"} - {"cmd", "notebook", "replay"}
            )
            raise BadInput(f"There is no agent '{spec}'. {hint}")
        name, argument = "notebook", spec
    agent: Agent = kinds[name].load()(argument, options)
    return agent
