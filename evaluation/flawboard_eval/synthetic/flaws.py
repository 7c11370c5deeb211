"""Defects painted into cloth. Each returns its outline, as (points, 2) x and y in pixels, inside the picture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.synthetic.cloth import Cloth, Plane, mottle

type Outline = NDArray[np.float64]

BACKING = np.array((24, 23, 26), np.float32)[:, None, None]
SPILLS = (
    (0.78, 0.64, 0.42),
    (0.60, 0.57, 0.52),
    (0.84, 0.62, 0.48),
)  # The light that oil, grease and rust let through.
CORNERS = 40
AT_BORDER = 0.25


@dataclass(frozen=True)
class Blot:
    window: tuple[slice, slice]
    depth: Plane  # Over the window: pixels inside the outline, negative outside it.
    radius: float
    outline: Outline


def tear_hole(cloth: Cloth, random: np.random.Generator) -> Outline:
    blot = _blot(cloth, random, random.uniform(12, 28))
    colour = cloth.colour[:, *blot.window]
    kept = np.clip(1 - blot.depth / 2.5, 0, 1)
    for threads in (cloth.warp[blot.window], cloth.weft[blot.window]):
        number = threads.astype(np.intp) - int(threads.min())
        # Torn threads end at different lengths, and a few still span the gap.
        reach = random.exponential(0.24 * blot.radius, number.max() + 1)
        reach[random.random(len(reach)) < 0.08] = 4 * blot.radius
        core = np.clip(2.6 * np.sin(np.pi * (threads % 1)) - 1.6, 0, 1)
        kept = np.maximum(kept, 0.85 * core * np.clip((reach[number] - blot.depth) / 2 + 1, 0, 1))
    kept *= 1 - 0.18 * np.clip(blot.depth / 2, 0, 1)
    colour[:] = colour * kept + BACKING * (1 - kept)
    return blot.outline


def spill_stain(cloth: Cloth, random: np.random.Generator) -> Outline:
    blot = _blot(cloth, random, random.uniform(14, 40))
    height, width = blot.depth.shape
    depth = blot.depth
    for threads in (cloth.warp[blot.window], cloth.weft[blot.window]):  # Liquid wicks further along some threads.
        number = threads.astype(np.intp)
        depth = depth - 1.5 * random.random(number.max() + 1, np.float32)[number]
    tide_mark = 0.16 * np.exp(-(((depth - 3) / 2.5) ** 2))
    soaked = np.clip(depth / 5 + 0.3, 0, 1) * (0.8 + 0.14 * mottle(random, width, height, 12) + tide_mark)
    absorbed = (1 - np.array(SPILLS[random.integers(len(SPILLS))], np.float32)) * random.uniform(0.6, 1.05)
    cloth.colour[:, *blot.window] *= 1 - absorbed[:, None, None] * soaked
    return blot.outline


def break_thread(cloth: Cloth, random: np.random.Generator, warp: bool, contrast: float) -> Outline:
    """Two neighbouring threads are gone, so the crossing ones float over a band `contrast` brighter, or darker."""
    colour, threads = (cloth.colour, cloth.warp) if warp else (cloth.colour.transpose(0, 2, 1), cloth.weft.T)
    length, breadth = threads.shape
    first = int(threads[length // 2, int(breadth * random.uniform(0.04, 0.92))])
    touched = np.flatnonzero((threads.max(axis=0) >= first) & (threads.min(axis=0) < first + 2))
    band = slice(touched[0], touched[-1] + 1)
    inside = np.clip((1 - np.abs(threads[:, band] - first - 1)) * cloth.pitch, 0, 1)
    floats = (colour[:, :, band] * inside).sum(axis=2, keepdims=True) / (inside.sum(axis=1, keepdims=True) + 1e-6)
    colour[:, :, band] += 0.75 * inside * (floats - colour[:, :, band])
    colour[:, :, band] *= 1 + np.float32(contrast) * inside
    along = np.linspace(0, length, 9)
    rows = threads[np.minimum(along.astype(int), length - 1)]
    centres = np.arange(breadth) + 0.5
    left = [np.interp(first, row, centres) for row in rows]
    right = [np.interp(first + 2, row, centres) for row in rows]
    outline = np.column_stack([[*left, *right[::-1]], [*along, *along[::-1]]])
    return outline if warp else outline[:, ::-1]


def _blot(cloth: Cloth, random: np.random.Generator, radius: float) -> Blot:
    height, width = cloth.warp.shape
    size = np.array([width, height])
    radius = min(radius, min(width, height) / 5)
    angles = np.linspace(-np.pi, np.pi, CORNERS + 1)
    lobes = np.arange(2, 7)[:, None]
    waves = random.uniform(0.1, 0.4, (5, 1)) / lobes**1.2 * np.cos(lobes * angles + random.uniform(0, 7, (5, 1)))
    radii = radius * (1 + waves.sum(axis=0))
    centre = random.uniform(radii.max(), size - radii.max())
    if random.random() < AT_BORDER:
        axis = random.integers(2)
        inset = radius * random.uniform(0.1, 0.5)
        centre[axis] = random.choice([inset, size[axis] - inset])
    outline = (centre + (radii * [np.cos(angles), np.sin(angles)]).T[:-1]).clip(0, size)
    (left, top) = np.floor(outline.min(axis=0)).astype(int)
    (right, bottom) = np.ceil(outline.max(axis=0)).astype(int)
    x, y = np.arange(left, right)[None, :] + 0.5 - centre[0], np.arange(top, bottom)[:, None] + 0.5 - centre[1]
    depth = np.interp(np.arctan2(y, x), angles, radii) - np.hypot(x, y)
    return Blot((slice(top, bottom), slice(left, right)), depth.astype(np.float32), radius, outline)
