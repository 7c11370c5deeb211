"""Sound cloth: where its threads run, how they cross, and the light that falls on it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

type Plane = NDArray[np.float32]

# For each weave, how many weft threads a warp thread passes over and then under. Each neighbour starts one later.
WEAVES = {"plain": (1, 1), "twill": (2, 2), "denim": (3, 1)}
DYES = (  # The warp's colour and the weft's.
    ((226, 216, 194), (212, 200, 176)),
    ((214, 216, 219), (198, 201, 207)),
    ((72, 104, 156), (138, 156, 186)),
    ((196, 166, 122), (178, 148, 106)),
    ((128, 146, 112), (150, 162, 132)),
    ((176, 92, 76), (188, 118, 98)),
    ((128, 131, 138), (156, 158, 162)),
    ((150, 184, 208), (204, 214, 222)),
    ((206, 170, 84), (212, 186, 122)),
    ((70, 134, 138), (96, 152, 152)),
)
STEPS = 16  # Samples across one thread in the drawing of a weave's repeat.


@dataclass(frozen=True)
class Cloth:
    colour: Plane  # (3, height, width) from 0 to 255, under even light. Flaws are painted into it.
    warp: Plane  # (height, width) how many warp threads lie to the left of each pixel, with the fraction
    weft: Plane  # (height, width) how many weft threads lie above it
    pitch: float  # Pixels from one thread to the next.


def make_cloth(random: np.random.Generator, width: int, height: int, pattern: str) -> Cloth:
    pitch = random.uniform(4.2, 6.4)
    drift = mottle(random, width, height, 150)
    warp = _threads_before(random, width, pitch)[None, :] + drift * np.float32(0.5 / pitch)
    weft = _threads_before(random, height, pitch)[:, None] + drift[::-1, ::-1] * np.float32(0.5 / pitch)
    across, down = (warp * STEPS).astype(np.int32), (weft * STEPS).astype(np.int32)
    warp_face, weft_face = _repeat(pattern)
    side = np.arange(max(across.max(), down.max()) + 1, dtype=np.int32) % len(warp_face)
    place = side.take(down) * len(warp_face) + side.take(across)
    warp_light = warp_face.take(place) * _yarn(random, across // STEPS, down // 4)
    weft_light = weft_face.take(place) * _yarn(random, down // STEPS, across // 4)
    dyes = (np.array(DYES[random.integers(len(DYES))]) * random.uniform(0.97, 1.03, 3)).astype(np.float32)
    colour = np.empty((3, height, width), np.float32)
    for plane, warp_dye, weft_dye in zip(colour, *dyes, strict=True):
        np.add(warp_light * warp_dye, weft_light * weft_dye, out=plane)
    return Cloth(colour, warp, weft, pitch)


def photograph(cloth: Cloth, random: np.random.Generator, unevenness: float) -> Image.Image:
    """The cloth under an off-centre lamp that leaves the far corner `unevenness` darker, with ripples and grain."""
    height, width = cloth.warp.shape
    x = np.linspace(0, 1, width, dtype=np.float32) - np.float32(random.uniform(0.2, 0.8))
    y = (np.linspace(0, 1, height, dtype=np.float32) - np.float32(random.uniform(0.2, 0.8))) * (height / width)
    distance = x[None, :] ** 2 + y[:, None] ** 2
    light = 1 / (1 + distance * np.float32(unevenness / (1 - unevenness) / max(float(distance.max()), 1e-9)))
    light *= 1 + np.float32(0.06 * unevenness) * mottle(random, width, height, 70)
    light *= 0.95 + 0.1 * random.random((height, width), np.float32)
    return Image.merge(
        "RGB", [Image.fromarray((plane * light).clip(0, 255).astype(np.uint8)) for plane in cloth.colour]
    )


def mottle(random: np.random.Generator, width: int, height: int, size: float) -> Plane:
    """Smooth noise around 0, of spread about 1, whose blotches are `size` pixels across."""
    coarse = random.standard_normal((int(height / size) + 2, int(width / size) + 2), np.float32)
    return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def _threads_before(random: np.random.Generator, pixels: int, pitch: float) -> Plane:
    count = int(pixels / pitch) + 8
    edges = (np.arange(count) - 3 + random.normal(0, 0.06, count) - random.random()) * pitch
    return np.asarray(np.interp(np.arange(pixels), edges, np.arange(count)), np.float32)


def _yarn(random: np.random.Generator, thread: NDArray[np.int32], along: NDArray[np.int32]) -> Plane:
    """Each thread has its own shade, thick and thin stretches, and stray fibres."""
    count = int(thread.max()) + 1
    length = int(along.max()) + 1
    stretches = Image.fromarray(random.standard_normal((count, length // 20 + 2), np.float32))
    shade = 0.045 * np.asarray(stretches.resize((length, count), Image.Resampling.BICUBIC))
    shade += 0.96 + 0.012 * random.standard_normal((count, 1), np.float32)
    shade += 0.08 * random.random((count, length), np.float32)
    return np.asarray(shade.take(thread * length + along), np.float32)


@cache
def _repeat(pattern: str) -> tuple[Plane, Plane]:
    """The light that the warp and the weft return, over one repeat of the weave."""
    over, under = WEAVES[pattern]
    size = over + under
    thread, within = np.divmod(np.arange(size * STEPS), STEPS)
    on_top = ((thread[:, None] + thread[None, :]) % size < over).astype(float)
    roundness = np.sin(np.pi * (within + 0.5) / STEPS) ** 0.7
    warp = roundness[None, :] * (0.3 + 0.7 * gaussian_filter(on_top, (0.3 * STEPS, 0), mode="wrap"))
    weft = roundness[:, None] * (0.3 + 0.7 * gaussian_filter(1 - on_top, (0, 0.3 * STEPS), mode="wrap"))
    relief = 0.52 + 0.6 * np.maximum(warp, weft)
    lens = 0.09 * STEPS  # Without its blur the threads would alias into moiré.
    warp_face = gaussian_filter(relief * (warp >= weft), lens, mode="wrap")
    weft_face = gaussian_filter(0.93 * relief * (warp < weft), lens, mode="wrap")
    return warp_face.astype(np.float32), weft_face.astype(np.float32)
