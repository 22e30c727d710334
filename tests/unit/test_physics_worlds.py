"""The three MuJoCo worlds, in process: their APIs, references, replays and mechanics."""

import random
import runpy
import sys
import tomllib
from dataclasses import replace
from functools import cache
from statistics import mean

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo import test as conformance

from judge.tasks.catalog import BUNDLED
from judge.worlds.fidelity import fidelity
from judge.worlds.geometry import FRAMES_PER_SECOND
from judge.worlds.shaded import Shaded

NAMES = BRIDGE, QUARRY, HIDING = "one-lane-bridge", "quarry-loader", "hide-and-seek"
HELD_OUT = 1_000_000
SEEDS = pytest.mark.parametrize(
    "seeds",
    [
        pytest.param([0, HELD_OUT], id="few"),
        pytest.param([*range(20), *range(HELD_OUT, HELD_OUT + 20)], id="40"),
    ],
)


@cache
def world(name):
    hidden = BUNDLED / name / "hidden"
    sys.path.insert(0, str(hidden))
    try:
        return runpy.run_path(str(hidden / "world.py"))
    finally:
        sys.path.remove(str(hidden))


class Game:
    """One way to play all three APIs. A policy is "reference", "random" or an action's name."""

    def __init__(self, name, seed=0, **physics):
        self.world, self.rng = world(name), random.Random(seed)
        self.env = self.world["make"](**physics)
        self.env.reset(seed=seed)
        self.roles = getattr(self.env, "possible_agents", [None])
        self.infos, self.text = {}, ""

    def step(self, policy="reference", **by_role):
        def choose(role):
            chosen, actions = by_role.get(role, policy), self.world["ACTIONS"]
            if chosen == "reference":
                return self.world["reference"](env, role)
            return self.rng.randrange(len(actions)) if chosen == "random" else actions.index(chosen)

        env = self.env
        if isinstance(env, AECEnv):
            role = env.agent_selection
            env.step(choose(role))
            self.text, self.infos = env.observe(role), env.infos
        elif isinstance(env, ParallelEnv):
            texts, *_, self.infos = env.step({role: choose(role) for role in env.agents})
            self.text = texts[self.roles[0]]
        else:
            self.text, *_, info = env.step(choose(None))
            self.infos = {None: info}

    def act(self, actions):
        for action in actions.split():
            self.step(action)
        return self.text

    def finish(self, policy="reference", **by_role):
        while not any(self.infos.values()):
            self.step(policy, **by_role)
        return self.infos

    def kinds_seen(self, role):
        seen = self.env.geometry(role, 96, 72)
        return {seen.kinds[i] for i in np.unique(seen.ids) if i >= 0}


def results(name, seeds, role, policy="reference", **by_role):
    """Return a role's mean score and its rate of success."""
    infos = [Game(name, seed).finish(policy, **by_role)[role] for seed in seeds]
    return mean(info["score"] for info in infos), mean(info["success"] for info in infos)


def test_the_quarry_passes_gymnasiums_check():
    check_env(world(QUARRY)["make"](), skip_render_check=True)


def test_the_bridge_passes_pettingzoos_checks():
    make = world(BRIDGE)["make"]
    conformance.parallel_api_test(make(), num_cycles=70)
    conformance.parallel_seed_test(make, num_cycles=5)


@pytest.mark.filterwarnings("ignore:We recommend agents", "ignore:Environment has not defined")
def test_hide_and_seek_passes_pettingzoos_checks():
    make = world(HIDING)["make"]
    conformance.api_test(make(), num_cycles=35)
    conformance.seed_test(make, num_cycles=5)


@pytest.mark.parametrize("name", NAMES)
def test_the_manifest_and_the_brief_match_the_world(name):
    manifest = tomllib.loads((BUNDLED / name / "envlab.toml").read_text())["world"]
    brief, game = (BUNDLED / name / "task.md").read_text(), Game(name)
    assert tuple(manifest["actions"]) == game.world["ACTIONS"]
    assert manifest.get("roles", [None]) == game.roles
    assert all(f"`{action}`" in brief for action in manifest["actions"])


@pytest.mark.parametrize("name", NAMES)
def test_pictures_and_advice_leave_a_replay_unchanged(name):
    plain, watched, frames = Game(name, 7), Game(name, 7), []
    assert plain.env.state_bytes() != Game(name, 8).env.state_bytes()
    watched.env.on_frame = lambda: frames.append(watched.env.geometry(watched.roles[0], 8, 5))
    for _ in range(8):
        before = plain.env.state_bytes()
        for role in watched.roles:
            watched.world["reference"](watched.env, role)
        plain.step("random")
        watched.step("random")
        assert watched.env.state_bytes() == plain.env.state_bytes() != before
    seconds = int(plain.text.split()[0]) if name != HIDING else 8
    assert len(frames) == seconds * FRAMES_PER_SECOND
    assert not np.array_equal(frames[0].depth, frames[-1].depth)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        (BRIDGE, {"red car", "blue car", "red pad", "bridge"}),
        (QUARRY, {"yellow loader", "orange bucket", "rock"}),
        (HIDING, {"blue player", "yellow box", "wall"}),
    ],
)
def test_the_first_picture_shows_the_task_in_every_look(name, kinds):
    game = Game(name)
    assert kinds <= game.kinds_seen(game.roles[0])
    seen = game.env.geometry(game.roles[0], 256, 192)
    pictures = [Shaded(look).draw(seen) for look in Shaded.looks]
    assert len({picture.tobytes() for picture in pictures}) == len(pictures)
    assert min(fidelity(picture, seen) for picture in pictures) > 0.9


@SEEDS
def test_the_reference_crosses_the_bridge_and_random_play_does_not(seeds):
    seconds, success = results(BRIDGE, seeds, "west")
    assert seconds < 27
    assert success == 1
    assert results(BRIDGE, seeds, "east", "random")[0] > 90


@pytest.mark.parametrize(("driver", "idler"), [("west", "east"), ("east", "west")])
def test_the_reference_does_not_wait_for_a_car_that_never_comes(driver, idler):
    game = Game(BRIDGE)
    infos = game.finish(**{idler: "wait"})
    assert list(game.env.arrivals) == [driver]
    assert infos[driver] == infos[idler] == {"score": pytest.approx(85, abs=3), "success": False}
    assert game.text.startswith("60 s.")


def test_two_cars_cannot_pass_on_the_bridge():
    game = Game(BRIDGE)
    scene = game.env.scene
    # Each is as far to its own side as its wheels allow.
    scene.data.joint(scene.model.body("west").jntadr[0]).qpos = (-4, -0.8, 0.4, 1, 0, 0, 0)
    scene.data.joint(scene.model.body("east").jntadr[0]).qpos = (4, 0.8, 0.4, 0, 0, 0, 1)
    assert "You hit something" in game.act("forward forward")
    assert not game.finish("forward")["west"]["success"]


def test_a_car_is_warned_of_the_drop_and_then_falls():
    game, texts = Game(BRIDGE), []
    while game.env.agents:
        game.step(west="forward", east="wait")
        texts.append(game.text)
    assert ["drop ahead" in text for text in (texts[0], texts[-2])] == [False, True]
    assert "You fell" in texts[-1]
    assert game.infos["east"] == {"score": 120, "success": False}


@SEEDS
def test_the_reference_clears_the_quarry_and_random_play_does_not(seeds):
    score, success = results(QUARRY, seeds, None)
    assert score >= 90
    assert success >= 0.9
    assert results(QUARRY, seeds[::2], None, "random")[0] <= 10


def test_rocks_ride_in_the_bucket_and_score_only_in_the_hopper():
    game = Game(QUARRY, 1)
    while "Bucket up" not in game.text:
        game.step()
    assert "Bucket up: 5 rocks" in game.act("left-90 right-90")
    assert (game.env.quarry.rocks()[:, 2] > 1.5).sum() == 5
    assert "Bucket up: 0 rocks. Delivered: 0 of 10" in game.act("dump")


def test_the_hopper_stops_the_loader():
    game = Game(QUARRY)
    assert "hit" not in game.act("left-30 right-30")
    assert "You hit something" in game.act("back back")


@pytest.mark.parametrize("physics", [{"friction": 0.1}, {"mass": 12}], ids=str)
@pytest.mark.parametrize("name", [BRIDGE, QUARRY])
def test_friction_and_mass_change_where_the_same_actions_lead(name, physics):
    def end(**physics):
        game = Game(name, 1, **physics)
        if name == BRIDGE:
            game.act("forward right forward")
            return game.env.scene.position("west")
        game.act("left-30 forward left-10 forward raise")
        return game.env.quarry.rocks()

    assert np.abs(end(**physics) - end()).max() > 0.5


@SEEDS
def test_each_reference_player_beats_a_random_one(seeds):
    seeking, _ = results(HIDING, seeds, "seeker", hider="random")
    assert results(HIDING, seeds, "hider")[0] > (100 - seeking) + 20
    assert seeking > results(HIDING, seeds, "seeker", "random")[0] + 40


def staged(starts, **physics):
    """The room's east wall is at x = 4. Both players and the ramp face west, towards it."""
    game = Game(HIDING)
    walls = frozenset({(4, y) for y in range(5)} | {(x, 4) for x in range(4)})
    places = {"hider": (1, 1), "seeker": (8, 8), "ramp": (2, 7)}
    places |= {"inner box": (0, 8), "outer box": (0, 7)}
    plan = game.env.playground.plan
    plan = replace(
        plan, walls=walls, starts=places | starts, facings=dict.fromkeys(plan.facings, 2)
    )
    game.env.playground = game.world["Playground"](plan, **{"friction": 1, "mass": 1} | physics)
    return game, game.env.playground


def hand_over(game):
    game.act("wait " * game.env.moves_left("hider"))


def test_a_box_slides_until_it_is_locked_and_again_once_unlocked():
    game, playground = staged({"hider": (8, 6), "outer box": (7, 6)})
    game.act("forward")
    assert playground.scene.position("outer box")[:2] == pytest.approx((6.5, 6.5), abs=0.08)
    assert "You locked the box" in game.act("lock")
    assert "cyan box" in game.kinds_seen("hider")
    assert "You hit something" in game.act("forward forward")
    assert playground.cell("outer box") == (6, 6)
    assert "You unlocked the box" in game.act("lock")
    game.act("forward")
    assert playground.cell("outer box") == (5, 6)
    assert "nothing to lock" in game.act("left lock")


def test_the_seeker_can_neither_unlock_nor_move_what_the_hider_locked():
    game, playground = staged({"hider": (6, 6), "outer box": (7, 6), "seeker": (8, 6)})
    game.act("left left lock")
    hand_over(game)
    assert "The hider has locked this box" in game.act("lock")
    game.act("forward")
    assert playground.cell("outer box") == (7, 6)
    assert game.finish("wait")["hider"] == {"score": 100, "success": True}


def test_a_wall_hides_and_stops_until_the_ramp_is_pushed_to_it_and_climbed():
    game, playground = staged({"hider": (2, 1), "seeker": (5, 1)})
    assert not game.kinds_seen("seeker")
    hand_over(game)
    assert "You hit something" in game.act("forward")
    assert "blue player" not in game.kinds_seen("seeker")

    game, playground = staged({"hider": (2, 1), "seeker": (7, 1), "ramp": (6, 1)})
    hand_over(game)
    game.act("forward")
    assert (playground.cell("ramp"), playground.cell("seeker")) == ((5, 1), (6, 1))
    infos = game.finish("forward")
    assert "off the ground" in game.text
    assert "blue player" in game.kinds_seen("seeker")
    assert infos["seeker"]["success"]
    assert infos["seeker"]["score"] == pytest.approx(100 - infos["hider"]["score"])


@pytest.mark.parametrize(
    ("physics", "reached"), [({}, (3, 1)), ({"mass": 5}, (6, 1))], ids=["usual", "heavy"]
)
def test_only_a_light_enough_player_gets_over_the_wall(physics, reached):
    game, playground = staged({"hider": (6, 1), "ramp": (5, 1), "seeker": (8, 8)}, **physics)
    game.act("forward forward forward wait")
    assert playground.cell("hider") == reached
    assert playground.scene.position("hider")[2] < 0.5


def test_enough_friction_holds_a_free_box():
    game, playground = staged({"hider": (8, 6), "outer box": (7, 6)}, friction=15)
    assert "You hit something" in game.act("forward")
    assert playground.cell("outer box") == (7, 6)
