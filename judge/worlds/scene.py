"""What MuJoCo worlds share: building a scene, moving it on, and seeing it with no GL library."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, tostring

import numpy as np
from numpy.typing import ArrayLike, NDArray

from judge.worlds.camera import pixel_rays
from judge.worlds.geometry import FRAMES_PER_SECOND, Camera, Geometry

os.environ["MUJOCO_GL"] = "disable"  # MuJoCo reads this on import.
import mujoco

Vector = NDArray[np.float64]

STEPS_PER_FRAME = 6
UNSEEN = 5
"""The group of geoms that no ray hits."""


def element(tag: str, *children: Element, **attributes: object) -> Element:
    """Return an MJCF element. A sequence of numbers may stand for an attribute's text."""
    made = Element(tag, {k: " ".join(map(str, np.ravel([v]))) for k, v in attributes.items()})
    made.extend(children)
    return made


def solid(kind: str, shape: str, size: ArrayLike, pos: ArrayLike, **more: object) -> Element:
    """Return a geom that collides. Its kind is what a renderer is told that it is."""
    return element("geom", kind=kind, type=shape, size=size, pos=pos, **more)


def prop(kind: str, shape: str, size: ArrayLike, pos: ArrayLike, **more: object) -> Element:
    """Return a geom that is only seen: it has no mass, and nothing touches it."""
    return solid(kind, shape, size, pos, contype=0, conaffinity=0, mass=0, **more)


def servo(joint: str, gain: float, force: float) -> Element:
    """Return an actuator, named for its joint, that holds a speed with a limited force."""
    return element("velocity", name=joint, joint=joint, kv=gain, forcerange=(-force, force))


def bearing(origin: ArrayLike, heading: float, target: ArrayLike) -> float:
    """Return the turn, from -pi to pi and positive to the left, that faces a target."""
    x, y = np.asarray(target)[:2] - np.asarray(origin)[:2]
    return math.remainder(math.atan2(y, x) - heading, math.tau)


class Scene:
    """A model and its state. Only `advance`, `place` and the controls change that state."""

    def __init__(self, sections: Iterable[Element], friction: float = 1, mass: float = 1) -> None:
        """Compile MJCF sections, in radians, and scale every friction and every mass."""
        if not (0 < friction < math.inf and 0 < mass < math.inf):
            raise ValueError(f"friction and mass must be positive, not {friction} and {mass}")
        timestep = 1 / (FRAMES_PER_SECOND * STEPS_PER_FRAME)
        root = element(
            "mujoco",
            element("compiler", angle="radian"),
            element("option", timestep=timestep, integrator="implicitfast"),
            *sections,
        )
        # MuJoCo numbers geoms body by body, so names are what ties each to its kind.
        kinds = {
            geom.attrib.setdefault("name", f"geom {i}"): geom.attrib.pop("kind")
            for i, geom in enumerate(root.iterfind("worldbody//geom"))
        }
        self.model = model = mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"))
        self.kinds = [kinds[model.geom(i).name] for i in range(model.ngeom)]
        model.geom_friction[:] *= friction
        model.dof_frictionloss[:] *= friction * mass
        model.body_mass[:] *= mass
        model.body_inertia[:] *= mass
        self.data = mujoco.MjData(model)
        mujoco.mj_setConst(model, self.data)
        mujoco.mj_kinematics(model, self.data)

    @property
    def seconds(self) -> float:
        """The time, in whole frames, free of the rounding that the steps add up."""
        return round(float(self.data.time) * FRAMES_PER_SECOND) / FRAMES_PER_SECOND

    def advance(self) -> None:
        """Move on by one frame."""
        mujoco.mj_step(self.model, self.data, STEPS_PER_FRAME)
        # A step leaves the bodies where it found them. Catching up here lets a view only read.
        mujoco.mj_kinematics(self.model, self.data)

    def place(self, joints: Sequence[str], values: Iterable[float]) -> None:
        """Set slides and hinges at once, as when laying a world out."""
        for joint, value in zip(joints, values, strict=True):
            self.data.joint(joint).qpos[0] = value
        mujoco.mj_kinematics(self.model, self.data)

    def position(self, body: str) -> Vector:
        return np.array(self.data.body(body).xpos)

    def rotation(self, body: str) -> Vector:
        """Return [3, 3], whose columns are the body's axes in the world."""
        return np.array(self.data.body(body).xmat).reshape(3, 3)

    def heading(self, body: str) -> float:
        """Return the direction of the body's +x, anticlockwise from the world's."""
        x, y, _ = self.rotation(body)[:, 0]
        return math.atan2(y, x)

    def touching(self, body: str) -> set[str]:
        """Return the kinds of what the last step found in contact with the body's own geoms."""
        pairs = self.data.contact.geom
        own = self.model.geom_bodyid[pairs] == self.model.body(body).id
        return {self.kinds[geom] for geom in pairs[own[:, ::-1]]}

    def sees(self, viewer: str, eye: Vector, body: str) -> bool:
        """Tell whether a ray from the viewer's eye to a body's origin hits that body first."""
        hit = np.zeros(1, np.int32)
        ray = self.position(body) - eye
        viewer_id = self.model.body(viewer).id
        mujoco.mj_ray(self.model, self.data, eye, ray, _groups(), True, viewer_id, hit)
        return bool(hit[0] >= 0 and self.model.geom_bodyid[hit[0]] == self.model.body(body).id)

    def geometry(
        self, camera: Camera, width: int, height: int, without: str | None = None
    ) -> Geometry:
        """Cast a ray through each pixel. The body named by `without` is left out."""
        rays = pixel_rays(camera.fov_degrees, width, height).reshape(-1, 3) @ camera.rotation.T
        count = width * height
        ids = np.empty(count, np.int32)
        depth = np.empty(count)
        normals = np.zeros(3 * count)
        mujoco.mj_multiRay(
            self.model,
            self.data,
            pnt=camera.position,
            vec=rays.ravel(),
            geomgroup=_groups(),
            flg_static=True,
            bodyexclude=self.model.body(without).id if without else -1,
            geomid=ids,
            dist=depth,
            normal=normals,
            nray=count,
            cutoff=mujoco.mjMAXVAL,
        )
        turned = normals.reshape(-1, 3) @ camera.rotation
        turned[ids < 0] = 0
        return Geometry(
            depth=np.maximum(depth, 0).astype(np.float32).reshape(height, width),
            normals=turned.astype(np.float32).reshape(height, width, 3),
            ids=ids.reshape(height, width),
            kinds=tuple(self.kinds),
            camera=camera,
        )

    def state_bytes(self) -> bytes:
        """Return all that the next step depends on, the solver's warm start included."""
        parts = mujoco.mjtState.mjSTATE_INTEGRATION
        state = np.empty(mujoco.mj_stateSize(self.model, parts))
        mujoco.mj_getState(self.model, self.data, state, parts)
        return state.tobytes()


class Rig:
    """Slides and hinges that move together, each by its `servo`, unless something stops them."""

    CATCH_UP = 8  # Per second. Half the frame rate, so that a correction does not overshoot.

    def __init__(self, scene: Scene, joints: Sequence[str]) -> None:
        self._data = scene.data
        self._places = [scene.model.joint(joint).qposadr[0] for joint in joints]
        self._servos = [scene.model.actuator(joint).id for joint in joints]

    @property
    def pose(self) -> Vector:
        return np.array(self._data.qpos[self._places])

    def hold(self, goal: Vector) -> None:
        """Set the servos to close on a pose during the next frame."""
        self._data.ctrl[self._servos] = self.CATCH_UP * (goal - self.pose)

    def glide(self, goal: ArrayLike, seconds: float) -> Iterator[None]:
        """Ease to a pose. Each yield has set the servos for a frame, which the caller advances."""
        start = self.pose
        frames = round(seconds * FRAMES_PER_SECOND)
        # The last frame is for settling, since the servos lag.
        time = np.minimum(np.arange(frames + 1) / (frames - 1), 1)
        path = start + np.outer(time**2 * (3 - 2 * time), np.asarray(goal) - start)
        for now, change in zip(path, np.diff(path, axis=0), strict=False):
            self.hold(now)
            self._data.ctrl[self._servos] += change * FRAMES_PER_SECOND
            yield


def _groups() -> NDArray[np.uint8]:
    return np.array(np.arange(mujoco.mjNGROUP) != UNSEEN, np.uint8)
