"""A palette picture holds two things: the indices, and the colours that they show. Which of them are the classes?

People save class indices with a palette for viewing. An optimiser saves what is seen, and numbers the colours as it
likes. So wherever the colours have a meaning they decide, whatever their order. The indices count only where nothing
speaks against them, and a picture that could mean either is refused.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from flawboard_eval.io.images import Raster, packed_colors
from flawboard_eval.refusals import Refused

type Shown = dict[int, int]  # The colour, 0xRRGGBB, of each index that a picture uses.

BLACK = 0x000000
WHITE = 0xFFFFFF
GREY_STEP = 0x010101
VOID = 255  # The index of pixels to ignore. Palettes give it any colour, or none.
UNSEEN = 32  # Greys below this all look black, so nobody chose them for viewing.
NEAR = 16  # Levels by which a lossy optimiser may move a colour.
CURE = "Save it in greyscale, with each pixel's class index and 0 for the background"
OKABE_ITO = (0xE69F00, 0x56B4E9, 0x009E73, 0xF0E442, 0x0072B2, 0xD55E00, 0xCC79A7, 0x999999)


def _voc_color(index: int) -> int:
    """Pascal VOC gives an index's bits to red, green and blue in turn, from their top bits down."""
    return sum(1 << (8 * (2 - bit % 3) + 7 - bit // 3) for bit in range(8) if index >> bit & 1)


# Colour to index, in the palettes of labelling tools and of Flawboard's own downloads.
USUAL_PALETTES = (
    {_voc_color(index): index for index in range(VOID)},
    {color: index for index, color in enumerate((BLACK, *OKABE_ITO))},
)


def shown_colors(raster: Raster) -> Shown:
    if raster.palette is None:
        return {}
    flat = raster.pixels.ravel()
    used = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0]))
    return dict(zip(used.tolist(), packed_colors(raster.palette[used]).tolist(), strict=True))


def resolve_palette(raster: Raster, name: object, declared: Sequence[int], classes: int = 0) -> Raster:
    """The picture with its colours as its values where they decide, and otherwise with its palette kept.

    `declared` are the classes' colours, if they have any. `classes` is their number, where that is known.
    """
    if raster.palette is None:
        return raster
    shown = shown_colors(raster)
    if set(shown.values()) <= set(declared):
        return Raster(raster.palette[raster.pixels])
    if declared:
        _require_no_other_class(shown, declared, name)
        return raster
    if any(color % GREY_STEP for color in shown.values()) or len(set(shown.values())) < len(shown):
        return raster
    return _resolve_greys(raster, {index: color // GREY_STEP for index, color in shown.items()}, name, classes)


def _resolve_greys(raster: Raster, greys: dict[int, int], name: object, classes: int) -> Raster:
    levels = list(greys.values())
    between = set(levels) - {0, 255}
    brightest = max(between, default=0)
    ascending = levels == sorted(levels) and greys.get(0, 0) == 0
    if levels == list(greys):
        return Raster(raster.pixels)
    if ascending and UNSEEN <= brightest < classes:
        raise Refused(
            f"{name} can be read two ways: its palette's indices and its greys could both be classes. {CURE}."
        )
    if ascending and (brightest >= UNSEEN or (not between and max(greys) > 1)) and len(greys) <= max(classes, UNSEEN):
        return replace(raster, bilevel=False)  # Greys that were chosen to tell the classes apart.
    if greys.get(0, 0) >= UNSEEN and 2 * np.count_nonzero(raster.pixels) < raster.pixels.size:
        raise Refused(
            f"{name} is mostly palette index 0, which is not black, so it is unclear which pixels are the background. "
            f"{CURE}."
        )
    table = np.zeros(256, np.uint8)
    table[list(greys)] = levels if between else [level // 255 for level in levels]
    return Raster(table[raster.pixels], bilevel=not between)


def _distance(first: int, second: int) -> int:
    return max(abs(a - b) for a, b in zip(first.to_bytes(3), second.to_bytes(3), strict=True))


def _require_no_other_class(shown: Shown, declared: Sequence[int], name: object) -> None:
    for index, color in shown.items():
        distances = [_distance(color, class_color) for class_color in declared]
        nearest = distances.index(min(distances))
        if distances[nearest] <= NEAR and index not in (nearest, VOID):
            raise Refused(
                f"{name} can be read two ways: its palette shows index {index} as {color:06x}, the colour of class "
                f"{nearest}, but not all of its colours are the classes'. {CURE}."
            )


def doubt_about_indices(pictures: Iterable[Shown], known: Mapping[int, int] | None = None) -> str | None:
    """Why the indices of these pictures cannot be trusted as classes, if they cannot.

    `known` gives the class that each colour has in the truth's own palette.
    """
    pairs = sorted({pair for shown in pictures for pair in shown.items() if pair[0] != VOID})
    color_of = dict(pairs)
    for index, color in pairs:
        if color_of[index] != color:
            return f"index {index} is shown as {color:06x} in one file and as {color_of[index]:06x} in another"
    if color_of.get(0, BLACK) != BLACK and BLACK in color_of.values():
        return "black, the usual background, is not index 0"
    palettes = [palette for palette in (known, *USUAL_PALETTES) if palette and set(color_of.values()) <= set(palette)]
    numbering = {(color, index) for index, color in pairs}
    if palettes and not any(numbering <= palette.items() for palette in palettes):
        index, color = next(pair for pair in pairs if palettes[0][pair[1]] != pair[0])
        return f"index {index} is shown as {color:06x}, which usually stands for class {palettes[0][color]}"
    return None
