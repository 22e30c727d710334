"""Play a world with several roles: a session for each, all at one table."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from envkernel.protocols import SessionResult, run_session
from judge.ledger.events import Stage
from judge.worlds.options import RoleAssignment, WorldOptions


def play_together(
    roles: Sequence[str],
    agent: str,
    seed: int,
    params: dict[str, Any],
    setting: WorldOptions,
    prefix: str = "",
    stages: Mapping[str, Stage] = {},
) -> list[SessionResult]:
    """The sessions are named for their roles, after the prefix. A sole one has the prefix alone."""
    named = len(roles) > 1
    players = {role: "-".join(filter(None, (prefix, role * named))) for role in roles}

    def play(role: str) -> SessionResult:
        place = RoleAssignment(role=role, players=players, seed=seed, setting=setting)
        return run_session(players[role], agent, seed, params, stages.get(role), place)

    with ThreadPoolExecutor(len(roles)) as threads:
        return list(threads.map(play, roles))
