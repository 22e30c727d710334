"""Run a curiosity probe on a scripted model."""

import envkernel
from scripted import Reply

MODELS = {"codex": "openai/gpt-5"}


def probe(task, model, steps, agent="builtin", name=None, **options):
    model.replies = [Reply(shell=step) for step in steps]
    name = name or MODELS.get(agent, "anthropic/claude-sonnet-4-5")
    options = {"inject": "file", "params": {"keep_going": False}} | options
    return envkernel.run(task, agent=agent, model=name, **options)
