"""From a scene to geometry, from geometry to a picture, and how well the two agree."""

import math
from itertools import combinations

import numpy as np
import pytest

from judge.worlds.camera import chase, look_at
from judge.worlds.fidelity import fidelity, geometry_edges
from judge.worlds.geometry import FRAMES_PER_SECOND
from judge.worlds.scene import UNSEEN, Rig, Scene, element, servo, solid
from judge.worlds.shaded import COLOUR_WORDS, Shaded

FRONT = look_at((-5, 0, 1), (0, 0, 1), 60)
RAISED = look_at((-5, -3, 3), (0, 0, 1), 60)


def yard(kind="red box", **physics):
    """A cube, 2 m wide, that slides along x from the origin, and a ball beside it."""
    cube = element(
        "body",
        element("joint", name="x", type="slide", axis=(1, 0, 0), frictionloss=1),
        solid(kind, "box", (1, 1, 0.99), (0, 0, 1), mass=1),
        name="cube",
    )
    world = element(
        "worldbody",
        cube,
        solid("ground", "plane", (0, 0, 1), (0, 0, 0)),
        solid("rock", "sphere", 0.7, (0, -2.5, 0.7)),
        solid("glass", "box", (0.1, 5, 5), (-3, 0, 0), group=UNSEEN),
    )
    return Scene([world, element("actuator", servo("x", gain=50, force=20))], **physics)


def view(camera=RAISED, kind="red box"):
    return yard(kind).geometry(camera, 128, 96)


@pytest.mark.parametrize(("width", "height"), [(64, 48), (104, 60), (31, 57)])
def test_geometry_has_depth_along_the_axis_and_normals_in_the_cameras_frame(width, height):
    seen = yard().geometry(FRONT, width, height)
    cube, ground = (seen.ids == seen.kinds.index(kind) for kind in ("red box", "ground"))
    assert seen.depth.shape == (height, width)
    assert np.allclose(seen.depth[cube], 4)
    assert np.allclose(seen.normals[cube], (0, 0, 1))
    assert np.allclose(seen.normals[ground], (0, 1, 0))
    side = height * (1 / 4) / math.tan(math.radians(30))
    assert cube.any(axis=0).sum() == pytest.approx(side, abs=1)
    assert cube.any(axis=1).sum() == pytest.approx(side, abs=1)
    assert ground[-1].all()
    assert (seen.ids[0] == -1).all()
    assert not seen.depth[0].any()
    assert not seen.normals[0].any()


def test_what_is_to_the_right_of_a_chase_camera_is_on_the_right_of_its_view():
    seen = view(chase((0, 0, 0), 0, behind=6, above=3, ahead=1))
    assert np.nonzero(seen.ids == seen.kinds.index("rock"))[1].min() > 64


def test_a_body_can_be_left_out_of_a_view():
    seen = yard().geometry(FRONT, 32, 24, without="cube")
    assert {seen.kinds[i] for i in seen.ids[seen.ids >= 0]} == {"ground", "rock"}


def test_a_rig_reaches_its_goal_unless_friction_or_mass_is_too_much_for_it():
    def glide(**physics):
        scene = yard(**physics)
        rig, frames = Rig(scene, ["x"]), 0
        for _ in rig.glide([2], 1):
            scene.advance()
            frames += 1
        assert (scene.seconds, frames) == (1, FRAMES_PER_SECOND)
        return scene.position("cube")[0]

    assert glide() == pytest.approx(2, abs=0.03)
    assert glide(friction=19) < 1
    assert glide(mass=12) < 1


@pytest.mark.parametrize("physics", [{"friction": 0}, {"mass": -1}, {"mass": math.nan}])
def test_impossible_physics_is_refused(physics):
    with pytest.raises(ValueError, match="must be positive"):
        yard(**physics)


def test_looks_differ_but_each_is_faithful_and_repeatable():
    seen = view()
    pictures = [Shaded(look).draw(seen) for look in Shaded.looks]
    assert len(pictures) >= 4
    assert np.array_equal(pictures[0], Shaded().draw(seen))
    for picture in pictures:
        assert (picture.shape, picture.dtype) == ((96, 128, 3), np.uint8)
        assert fidelity(picture, seen) > 0.9
    for one, other in combinations(pictures, 2):
        assert np.abs(one.astype(int) - other).mean() > 20


def test_an_unknown_look_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="day, night"):
        Shaded("noon")


@pytest.mark.parametrize("look", Shaded.looks)
def test_a_colour_word_keeps_its_hue(look):
    words = ["red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink"]
    hues = np.array([COLOUR_WORDS[word] for word in words], float)
    hues -= hues.mean(axis=1, keepdims=True)
    hues /= np.linalg.norm(hues, axis=1, keepdims=True)
    for word in words:
        colour = Shaded(look).draw(view(FRONT, f"{word} box"))[48, 64]
        assert words[(hues @ colour).argmax()] == word


def test_an_unknown_kind_has_a_colour_of_its_own_whatever_its_id():
    def colour(kind, shift=0):
        seen = view(FRONT, kind)
        ids = np.where(seen.ids < 0, -1, seen.ids + shift)
        renumbered = seen._replace(ids=ids, kinds=("spare",) * shift + seen.kinds)
        return tuple(Shaded().draw(renumbered)[48, 64])

    assert colour("teapot") == colour("teapot", shift=2) != colour("anvil")


def test_the_floors_pattern_is_fixed_to_the_world():
    def floor(x):
        return Shaded().draw(view(look_at((x, 20.3, 3), (x + 2, 20.3, 0), 60)))

    assert (floor(10) != floor(11)).mean() > 0.9
    assert (floor(10) != floor(12)).mean() < 0.01


def test_fidelity_forgives_a_pixel_but_not_a_blank_noise_or_another_view():
    seen = view()
    picture = Shaded().draw(seen)
    noise = np.random.default_rng(0).integers(0, 256, picture.shape, np.uint8)
    flat = np.array([(60, 0, 0), (0, 90, 0), (0, 0, 0), (90, 90, 90), (0, 0, 200)], np.uint8)
    assert fidelity(np.roll(picture, 1, axis=1), seen) > 0.85
    assert fidelity(flat[seen.ids], seen) > 0.8
    assert fidelity(np.roll(picture, (6, 6), axis=(0, 1)), seen) < 0.3
    assert fidelity(Shaded().draw(view(FRONT)), seen) < 0.3
    assert fidelity(noise, seen) < 0.05
    assert fidelity(np.zeros_like(picture), seen) == 0


def test_an_object_that_hides_part_of_itself_has_an_edge_there():
    seen = view(FRONT)
    depth = np.where(np.arange(128) < 64, 2, 4) * np.ones_like(seen.depth)
    flat = seen._replace(ids=0 * seen.ids, normals=np.full_like(seen.normals, 3**-0.5))
    assert set(np.nonzero(geometry_edges(flat._replace(depth=depth)))[1]) == {63, 64}


def test_fidelity_of_an_empty_view_and_of_a_picture_of_the_wrong_size():
    sky = view(look_at((0, 0, 9), (1, 0, 12), 60))
    assert fidelity(Shaded().draw(sky), sky) == 1
    assert fidelity(Shaded().draw(view()), sky) == 0
    with pytest.raises(ValueError, match="the picture is"):
        fidelity(np.zeros((4, 4, 3), np.uint8), sky)
