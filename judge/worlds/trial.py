"""What `envlab task check` asks of a world: that it keeps its interface, and can be won."""

import contextlib
import io
import warnings
from collections.abc import Collection

from judge.json_types import JsonObject
from judge.worlds.episode import Episode, Rules

_MOST_MOVES = 100_000


def check_interface(rules: Rules) -> JsonObject:
    """By the library's own check. A failure raises."""
    env = rules.make({})
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        try:
            if not hasattr(env, "possible_agents"):
                from gymnasium.utils.env_checker import check_env

                check_env(env.unwrapped, skip_render_check=True)
                return {"by": "Gymnasium's check_env"}
            from pettingzoo.test import api_test, parallel_api_test
        except ModuleNotFoundError as missing:
            return {"lacking": missing.name}
        check = api_test if hasattr(env, "agent_iter") else parallel_api_test
        check(env, num_cycles=20)
    return {"by": f"PettingZoo's {check.__name__}"}


def play(rules: Rules, seed: int, at_random: Collection[str], looking: bool) -> JsonObject:
    """One episode, with the reference policy in the other roles. Returns its record and scores."""
    episode = Episode(rules, seed, {})
    game = episode.game
    start = episode.hash
    moves: list[JsonObject] = []
    spaces = {role: game.space(role) for role in game.roles}
    for number, space in enumerate(spaces.values()):
        space.seed(seed * len(spaces) + number)
    while game.to_move:
        if len(moves) == _MOST_MOVES:
            raise ValueError(f"an episode has not ended after {_MOST_MOVES:,} moves")
        words = {}
        for role in game.to_move:
            if role in at_random:
                words[role] = episode.actions[role].word_of(spaces[role].sample())
            else:
                words[role] = episode.scripted(role)
        if looking:
            episode.geometry(game.to_move[0], (16, 12))
        episode.move(words)
        moves.append({"actions": words, "hash": episode.hash})
    record = {"seed": seed, "physics": {}, "start": start, "moves": moves}
    return {"record": record, "scores": {r: float(episode.score(r).value) for r in game.roles}}
