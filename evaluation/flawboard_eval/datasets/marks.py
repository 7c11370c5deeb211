"""Comparing two pictures of one scene: whether they are one exposure, and whether one was drawn on."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

from flawboard_eval.datasets.appearance import thinned
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import Labels

MOST_PIXELS = 1 << 19  # Larger pictures are compared at a smaller size.
CHANGE = 24  # Levels by which a mark changes a pixel, and saving a picture again does not.
SAME_GRAIN = 0.7  # The correlation of fine detail from which two pictures are one exposure.
LEAST_GAIN = 0.2  # The least share of a photo in a blend that is still known by its grain.
DIMMED = 0.85  # Saving a picture again weakens its grain less than this.
BLACK = 2  # Levels up to which a pixel is cut off, and has no grain.
STANDS_OUT = 15  # Levels between a mark and what lies around it.
VIVID = 20  # Levels by which coloured ink sets the channels further apart than light or shade does.
MOST_MARKS = 200


@dataclass(frozen=True)
class Difference:
    picture: NDArray[np.uint8]  # (height, width, 3)
    source: NDArray[np.uint8]  # The same shape.
    changed: NDArray[np.bool_]  # (height, width)


def same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < 0.03


def saturation(image: Image.Image) -> int:
    channels = thinned(image, 1 << 13).split()
    gaps = ImageChops.difference(reduce(ImageChops.lighter, channels), reduce(ImageChops.darker, channels))
    return int(np.asarray(gaps).max())


def difference(picture: Image.Image, source: Image.Image) -> Difference | None:
    """Where `picture` departs from `source`, if it is a copy of it in all other places."""
    from scipy import ndimage  # Slow to import.

    if not same_shape(picture.size, source.size):
        return None
    width, height = min(picture.size, source.size)
    scale = min(1.0, (MOST_PIXELS / (width * height)) ** 0.5)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    images = [image.resize(size, Image.Resampling.BOX).convert("RGB") for image in (picture, source)]
    # Two parts on black share their outline and their empty background. Only the grain within them counts.
    textured = ndimage.minimum_filter(np.asarray(images[1].convert("L")), 7) > BLACK
    picture_grain, source_grain = map(_grain, images)
    # An overlay that is blended into the whole picture dims it all. The grain says by how much.
    strong = np.abs(source_grain[::2, ::2]) > 1
    gains = picture_grain[::2, ::2][strong] / source_grain[::2, ::2][strong]
    gain = float(np.median(gains)) if len(gains) else 1.0
    if not LEAST_GAIN < gain < 1 / LEAST_GAIN:
        return None
    if gain < DIMMED:
        images[1] = images[1].point([round(level * gain) for level in range(256)] * 3)
    # JPEG keeps colour at half the resolution, so single pixels of a copy may be far off.
    smooth = [np.asarray(image.filter(ImageFilter.BoxBlur(1)), np.int16) for image in images]
    departure = smooth[0] - smooth[1]
    departure -= np.median(departure[::4, ::4], axis=(0, 1)).astype(np.int16)
    change = reduce(np.maximum, np.abs(departure).transpose(2, 0, 1))
    changed = change > max(CHANGE, 3 * float(np.median(change[::4, ::4])))
    untouched = textured & ~ndimage.maximum_filter(changed, 7)
    if untouched.sum() < 0.1 * max(int(textured.sum()), 1):
        return None
    first = picture_grain[untouched]
    second = source_grain[untouched]
    energy = float(np.sqrt((first * first).sum()) * np.sqrt((second * second).sum()))
    if energy == 0 or (first * second).sum() < SAME_GRAIN * energy:
        return None
    return Difference(np.asarray(images[0]), np.asarray(images[1]), changed)


def _grain(image: Image.Image) -> NDArray[np.float32]:
    grey = image.convert("L")
    return np.asarray(grey, np.float32) - np.asarray(grey.filter(ImageFilter.BoxBlur(3)), np.float32)


def shows_labels(found: Difference, labels: Labels, width: int, only_ink: bool) -> bool:
    """Whether the changes are marks on the source's defects. `width` is the one that its labels are for.

    A photo that merely lacks the source's defect, or has another, differs from it too. But a mark stands out in
    the picture that has it, and lies on or around a label, or else looks like ink.
    """
    from scipy import ndimage

    if not found.changed.any():
        return False
    numbered, _ = ndimage.label(found.changed, np.ones((3, 3), bool))
    near_labels = _near_labels(found.changed.shape, labels, found.changed.shape[1] / width)
    areas = np.bincount(numbered.ravel())[1:]
    windows = ndimage.find_objects(numbered)
    drawn = examined = 0
    on_a_label = False
    for index in np.argsort(-areas)[:MOST_MARKS]:
        window = tuple(slice(max(0, side.start - 4), side.stop + 4) for side in windows[index])
        inside = numbered[window] == index + 1
        around = ndimage.maximum_filter(inside, 9) & ~found.changed[window]
        picture = found.picture[window]
        source = found.source[window]
        examined += areas[index]
        if not around.any():
            continue
        picture_contrast, source_contrast = (
            pixels[inside].mean(0) - pixels[around].mean(0) for pixels in (picture, source)
        )
        saturation = np.ptp(picture[inside].mean(0)) - np.ptp(source[inside].mean(0))
        is_ink = bool(np.ptp(picture_contrast) >= np.ptp(source_contrast) + VIVID or saturation >= 3 * VIVID)
        if np.abs(picture_contrast).max() < STANDS_OUT + (0 if is_ink else np.abs(source_contrast).max()):
            continue
        drawn += areas[index]
        if near_labels is None:
            is_outline = ndimage.binary_fill_holes(inside).sum() > 1.15 * areas[index]
            on_a_label |= is_ink or (bool(is_outline) and not only_ink)
        elif near_labels[window][inside].any():
            on_a_label |= is_ink or not only_ink
    return on_a_label and bool(drawn >= 0.75 * examined)


def _near_labels(shape: tuple[int, ...], labels: Labels, scale: float) -> NDArray[np.bool_] | None:
    """The pixels on and just around the labelled boxes. None where the labels give no place."""
    instances = instances_of(labels)
    if not instances:
        return None
    near = np.zeros(shape, bool)
    margin = 2 + max(shape) // 50
    for instance in instances:
        x, y, across, down = (round(side * scale) for side in instance.box)
        near[max(0, y - margin) : max(0, y + down + margin), max(0, x - margin) : max(0, x + across + margin)] = True
    return near
