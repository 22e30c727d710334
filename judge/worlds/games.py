"""Gymnasium's interface and PettingZoo's two, as one: who is to move, and what each role sees."""

from typing import Any

SOLE_ROLE = "player"


class Game:
    """A world that has been reset. The dicts are by role."""

    def __init__(self, env: Any, roles: list[str]) -> None:
        self.env = env
        self.roles = roles
        self.observations: dict[str, Any] = {}
        self.infos: dict[str, Any] = {}
        self.returns = dict.fromkeys(roles, 0.0)
        self.to_move: list[str] = []
        """Empty once the episode is over."""

    @staticmethod
    def of(env: Any, seed: int) -> "Game":
        if not hasattr(env, "possible_agents"):
            return _Single(env, seed)
        return _InTurns(env, seed) if hasattr(env, "agent_iter") else _InLockstep(env, seed)

    def step(self, actions: dict[str, Any]) -> None:
        raise NotImplementedError

    def space(self, role: str) -> Any:
        return self.env.action_space(role)

    def agent(self, role: str) -> str | None:
        """What the world's own code calls a role."""
        return role

    def _earn(self, rewards: dict[str, Any]) -> None:
        for role, reward in rewards.items():
            self.returns[role] += float(reward)


class _Single(Game):
    def __init__(self, env: Any, seed: int) -> None:
        super().__init__(env, [SOLE_ROLE])
        self.observations[SOLE_ROLE], self.infos[SOLE_ROLE] = env.reset(seed=seed)
        self.to_move = [SOLE_ROLE]

    def step(self, actions: dict[str, Any]) -> None:
        seen, reward, terminated, truncated, info = self.env.step(actions[SOLE_ROLE])
        self.observations[SOLE_ROLE] = seen
        self.infos[SOLE_ROLE] = info
        self._earn({SOLE_ROLE: reward})
        self.to_move = [] if terminated or truncated else [SOLE_ROLE]

    def space(self, role: str) -> Any:
        return self.env.action_space

    def agent(self, role: str) -> None:
        return None


class _InLockstep(Game):
    def __init__(self, env: Any, seed: int) -> None:
        super().__init__(env, list(env.possible_agents))
        self.observations, self.infos = map(dict, env.reset(seed=seed))
        self.to_move = list(env.agents)

    def step(self, actions: dict[str, Any]) -> None:
        observations, rewards, _, _, infos = self.env.step(actions)
        self.observations |= observations
        self.infos |= infos
        self._earn(rewards)
        self.to_move = list(self.env.agents)


class _InTurns(Game):
    def __init__(self, env: Any, seed: int) -> None:
        super().__init__(env, list(env.possible_agents))
        env.reset(seed=seed)
        self._find_the_next()

    def step(self, actions: dict[str, Any]) -> None:
        self.env.step(*actions.values())
        self._earn(self.env.rewards)
        self._find_the_next()

    def _find_the_next(self) -> None:
        """PettingZoo gives a role that is done one more turn, in which to leave."""
        env = self.env
        self.observations |= {role: env.observe(role) for role in env.agents}
        self.infos |= env.infos
        while env.agents and any(env.last(observe=False)[2:4]):
            env.step(None)
        self.to_move = [env.agent_selection] if env.agents else []
