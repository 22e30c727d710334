"""All that a probe adds to a session."""

from envkernel.probes import nudges
from envkernel.session.extras import Command, Extras
from judge.ledger.home import RunFolder
from judge.probe import COMMAND_HELP, Probe
from judge.probes.script import script_of
from judge.tasks.task import Task


def extras_of(probe: Probe | None, task: Task, run: RunFolder) -> Extras:
    if probe is None:
        return Extras()
    scripts = {}
    commands = {}
    if probe.inject == "file":
        scripts[probe.path] = script_of(task)
    elif probe.inject == "command":
        commands[probe.name] = Command(COMMAND_HELP, script_of(task))
    reflects = probe.nudge == "reflect" or probe.reflect_every
    return Extras(
        scripts=scripts,
        commands=commands,
        prompt=nudges.in_the_prompt(probe, task),
        first_turn=nudges.first_turn(probe, task) if probe.nudge == "first-turn" else "",
        remark=nudges.Reflection(run).after_output if reflects else None,
    )
