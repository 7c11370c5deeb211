"""ThermoFreq, and the noise and occlusion that the RGBT-Textile paper tests it against."""

import numpy as np
from numpy.typing import NDArray

type Frame = NDArray[np.float32]  # (height, width)
OCCLUDED = (0.1, 0.2)  # The least and the most of a frame.


def thermofreq(frame: Frame, t: float) -> Frame:
    """Remove the frequencies within `t` cycles per frame of zero, and scale to 0–255. t = 0 changes nothing."""
    if t == 0:
        return frame
    height, width = frame.shape
    rows = np.arange(height)
    radius = np.hypot(np.minimum(rows, height - rows)[:, None], np.arange(width // 2 + 1))
    kept = np.fft.irfft2(np.fft.rfft2(frame.astype(np.float64)) * (radius > t), frame.shape)
    span = np.ptp(kept)
    if span <= 1e-9 * np.abs(frame).max():  # Only rounding is left, and scaling would make a pattern of it.
        return np.zeros(frame.shape, np.float32)
    return np.asarray((kept - kept.min()) * (255 / span), np.float32)


def with_noise(frame: Frame, most: float, random: np.random.Generator) -> Frame:
    """Each pixel is warmer by a uniform draw between 0 and `most`, in the frame's own units."""
    return frame + np.float32(most) * random.random(frame.shape, np.float32) if most else frame


def with_occlusion(frame: Frame, random: np.random.Generator) -> Frame:
    """Patches at the frame's coldest or hottest value, over 10–20% of it."""
    height, width = frame.shape
    least, most = OCCLUDED
    largest = 0.03  # One patch's share. The goal stays this far below the limit, so the last patch cannot pass it.
    goal = random.uniform(least, most - largest) * frame.size
    result = frame.copy()
    covered = np.zeros(frame.shape, bool)
    extremes = (frame.min(), frame.max())
    while covered.sum() < goal:
        down, across = (max(1, int(side * largest**0.5 * random.uniform(0.5, 1))) for side in frame.shape)
        top, left = random.integers(height - down + 1), random.integers(width - across + 1)
        patch = np.s_[top : top + down, left : left + across]
        result[patch] = extremes[random.integers(2)]
        covered[patch] = True
    return result
