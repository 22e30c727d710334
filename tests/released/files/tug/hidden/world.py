from gymnasium import spaces
from pettingzoo import ParallelEnv

SPACE = spaces.Discrete(2)


class Tug(ParallelEnv):
    def __init__(self, rope):
        self.possible_agents = ["left", "right"]
        self.rope = rope

    def action_space(self, agent):
        return SPACE

    observation_space = action_space

    def reset(self, seed=None, options=None):
        self.agents = [*self.possible_agents]
        self.turns = 0
        return dict.fromkeys(self.agents, 0), {role: {} for role in self.agents}

    def step(self, actions):
        self.turns += 1
        self.agents = self.agents if self.turns < 2 else []
        rewards = {role: float(pull * self.rope) for role, pull in actions.items()}
        ended = dict.fromkeys(actions, not self.agents)
        return dict.fromkeys(actions, 0), rewards, ended, ended, {role: {} for role in actions}


make = Tug
