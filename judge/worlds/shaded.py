"""The bundled renderer: flat colours by kind, with light, fog, outlines and a tiled floor."""

import colorsys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from judge.worlds.camera import pixel_rays
from judge.worlds.fidelity import geometry_edges
from judge.worlds.geometry import Geometry, Picture

Colour = tuple[float, float, float]
Floats = NDArray[np.float32]

COLOUR_WORDS: Mapping[str, Colour] = {
    "red": (225, 45, 40),
    "orange": (250, 140, 25),
    "yellow": (250, 215, 40),
    "green": (40, 185, 75),
    "cyan": (50, 205, 220),
    "blue": (45, 100, 240),
    "purple": (155, 70, 215),
    "pink": (250, 130, 185),
    "brown": (135, 85, 45),
    "white": (245, 245, 245),
    "grey": (135, 135, 140),
    "gray": (135, 135, 140),
    "black": (35, 35, 40),
}
MATERIALS: Mapping[str, Colour] = {
    "bridge": (180, 140, 95),
    "cliff": (165, 140, 115),
    "floor": (205, 200, 190),
    "grass": (115, 165, 90),
    "ground": (205, 180, 140),
    "hedge": (60, 110, 60),
    "metal": (95, 100, 110),
    "rock": (115, 115, 125),
    "tree": (50, 120, 65),
    "trunk": (105, 75, 50),
    "wall": (150, 150, 160),
    "water": (60, 135, 175),
    "window": (170, 210, 230),
}
TILED = frozenset({"bridge", "floor", "grass", "ground", "water"})
TILE_METRES = 1.0


@dataclass(frozen=True)
class Look:
    zenith: Colour
    horizon: Colour
    """Also the colour of fog."""
    visibility: float
    """The depth, in metres, at which fog is half the colour."""
    sun: tuple[float, float, float]
    shade: float
    """The light on a face turned away from the sun, from 0 to 1."""
    ink: Colour
    ink_weight: float
    wash: Colour = (0, 0, 0)
    wash_weight: float = 0
    """How far scenery fades to `wash`. Kinds with a colour word keep their colour."""
    materials: Mapping[str, Colour] = field(default_factory=dict)
    hatched: bool = False


LOOKS: Mapping[str, Look] = {
    "day": Look(
        zenith=(85, 145, 230),
        horizon=(205, 225, 240),
        visibility=150,
        sun=(0.45, 0.25, 0.86),
        shade=0.45,
        ink=(20, 20, 25),
        ink_weight=0.5,
    ),
    "night": Look(
        zenith=(2, 3, 14),
        horizon=(18, 22, 50),
        visibility=70,
        sun=(-0.5, 0.3, 0.81),
        shade=0.5,
        ink=(150, 175, 235),
        ink_weight=0.4,
        wash=(8, 14, 48),
        wash_weight=0.68,
        materials={"water": (0, 15, 90), "bridge": (255, 235, 170)},
    ),
    "snow": Look(
        zenith=(165, 175, 190),
        horizon=(225, 228, 235),
        visibility=70,
        sun=(0.2, -0.45, 0.87),
        shade=0.55,
        ink=(45, 55, 80),
        ink_weight=0.5,
        wash=(215, 228, 248),
        wash_weight=0.2,
        materials={"water": (35, 70, 100)}
        | dict.fromkeys(("floor", "grass", "ground", "tree"), (250, 252, 255)),
    ),
    "sketch": Look(
        zenith=(250, 240, 215),
        horizon=(250, 240, 215),
        visibility=200,
        sun=(-0.35, -0.45, 0.82),
        shade=0.85,
        ink=(50, 35, 25),
        ink_weight=0.9,
        wash=(255, 240, 205),
        wash_weight=0.7,
        hatched=True,
    ),
}


class Shaded:
    """Draws any world. The same geometry and look always give the same picture."""

    looks: Sequence[str] = tuple(LOOKS)

    def __init__(self, look: str = looks[0]) -> None:
        if look not in LOOKS:
            raise ValueError(f"there is no look {look!r}; the looks are {', '.join(LOOKS)}")
        self._look = LOOKS[look]

    def draw(self, geometry: Geometry) -> Picture:
        look = self._look
        camera = geometry.camera
        depth = geometry.depth
        height, width = depth.shape
        # Arrays are [3, H, W] here, since NumPy is slow along an axis as short as 3.
        rotation = camera.rotation.astype(np.float32)
        rays = np.tensordot(rotation, _rays(camera.fov_degrees, width, height), 1)
        # The sky's id of -1 picks the entry after the last kind.
        palette = [*map(self._colour, geometry.kinds), look.horizon]
        ids = geometry.ids.astype(np.intp)
        colours = np.array(palette, np.float32).T.take(ids, axis=1)

        sunward = 0.5 + 0.5 * (geometry.normals @ (np.array(look.sun, np.float32) @ rotation))
        light = look.shade + (1 - look.shade) * sunward**2 * 1.1
        if look.hatched:
            light *= np.where(_hatching(width, height) & (sunward < 0.7), 0.92, 1)
        tiled = np.array([kind in TILED for kind in geometry.kinds] + [False]).take(ids)
        colours *= light
        colours -= tiled * _tiles(geometry, rays)

        sky = ids < 0
        _blend(colours, look.horizon, np.maximum(depth / (depth + look.visibility), sky))
        _blend(colours, look.zenith, sky * np.clip(2.5 * rays[2], 0, 1))
        _blend(colours, look.ink, geometry_edges(geometry) * np.float32(look.ink_weight))
        return np.stack(list(colours.clip(0, 255).astype(np.uint8)), axis=2)

    def _colour(self, kind: str) -> Colour:
        if named := COLOUR_WORDS.get(kind.partition(" ")[0]):
            return named
        look = self._look
        own = look.materials.get(kind) or MATERIALS.get(kind) or _invented(kind)
        red, green, blue = (
            a + look.wash_weight * (b - a) for a, b in zip(own, look.wash, strict=True)
        )
        return red, green, blue


def _invented(kind: str) -> Colour:
    """Return a colour that is the same in every process, as one from `hash` would not be."""
    hue, saturation, value, _ = zlib.crc32(kind.encode()).to_bytes(4)
    return colorsys.hsv_to_rgb(hue / 256, 0.35 + saturation / 640, 160 + value / 3)


def _tiles(geometry: Geometry, rays: Floats) -> Floats:
    """Return how much darker a chequer fixed to the world makes each pixel."""
    x, y = (
        np.floor((float(origin) + ray * geometry.depth) / TILE_METRES).astype(np.int32)
        for origin, ray in zip(geometry.camera.position[:2], rays, strict=False)
    )
    # Far tiles are smaller than a pixel, and would shimmer.
    contrast = np.clip(20 - geometry.depth / 1.5, 0, 14)
    return np.asarray(((x + y) & 1).astype(np.float32) * contrast, np.float32)


def _blend(colours: Floats, colour: Colour, weight: Floats) -> None:
    for channel, level in zip(colours, colour, strict=True):
        channel += (level - channel) * weight


@lru_cache(maxsize=8)
def _rays(fov_degrees: float, width: int, height: int) -> Floats:
    rays = pixel_rays(fov_degrees, width, height).transpose(2, 0, 1)
    return np.ascontiguousarray(rays, np.float32)


@lru_cache(maxsize=8)
def _hatching(width: int, height: int) -> NDArray[np.bool_]:
    return np.asarray(np.add.outer(np.arange(height), np.arange(width)) % 3 == 0)
