"""Check how a run is to play its world, before anything is written."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from envkernel.sandbox.task_sandboxes import TaskSandboxes
from envkernel.worlds.live import Crashed, LiveWorld
from judge.errors import BadInput, suggest
from judge.tasks.task import Task
from judge.validation import bad_option
from judge.worlds import HELD_OUT
from judge.worlds.options import WorldOptions


def world_options_of(
    task: Task, given: Mapping[str, Any], prefix: str = "--"
) -> WorldOptions | None:
    """None for a task that is no world. Raises BadInput."""
    if (world := task.manifest.world) is None:
        if given:
            raise BadInput(
                f"{prefix}{next(iter(given))} is for a world, and '{task.name}' is none."
            )
        return None
    layouts = str(given.get("layouts", 1))
    if layouts != "held-out" and not (layouts.isdecimal() and 0 < int(layouts) <= HELD_OUT):
        raise BadInput(f"--layouts must be held-out, or a number from 1 to {HELD_OUT:,}.")
    try:
        setting = WorldOptions(**{"episodes": world.episodes, "steps": world.steps, **given})
    except ValidationError as invalid:
        raise bad_option(invalid) from None
    if setting.role not in (None, *world.roles):
        raise BadInput(
            f"There is no role '{setting.role}'. {suggest(setting.role or '', world.roles)}"
        )
    for name, value in setting.physics.items():
        if name not in world.physics:
            hint = suggest(name, world.physics) if world.physics else "It has none."
            raise BadInput(f"{prefix}physics: the world has no setting '{name}'. {hint}")
        if isinstance(value, str) != isinstance(usual := world.physics[name], str):
            raise BadInput(
                f"{prefix}physics: {name} must be a value like {usual!r}, not {value!r}."
            )
    return setting if len(world.roles) > 1 else setting.model_copy(update={"role": None})


async def confirm_world(
    sandboxes: TaskSandboxes, settings: list[WorldOptions], played: list[str]
) -> None:
    """Only the world's own sandbox knows its renderers and its reference. Raises BadInput."""
    table = sandboxes.task.manifest.world
    assert table
    scripted = [role for role in table.roles if role not in played]
    async with LiveWorld(sandboxes) as world:
        for setting in settings:
            if scripted or setting.look or setting.renderer or setting.physics:
                try:
                    found = await world.ask("describe", style=setting.model_dump())
                except Crashed as crash:
                    raise BadInput(f"The world cannot start. {crash.headline}") from None
                if scripted and not found["has_reference"]:
                    raise BadInput(
                        f"Nobody would play {scripted[0]}: the world has no reference(env, role)."
                    )
