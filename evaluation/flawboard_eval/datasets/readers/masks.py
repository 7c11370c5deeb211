"""Mask files into label maps. What their values mean is decided once, for the whole dataset."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.datasets.appearance import is_photograph
from flawboard_eval.datasets.label_geometry import pack, runs_of
from flawboard_eval.datasets.model import IGNORE, Category, LabelMap, Labels, Sample, Subset
from flawboard_eval.datasets.readers.layout import Hints
from flawboard_eval.datasets.readers.reading import Reading
from flawboard_eval.io.drawings import on_black
from flawboard_eval.io.images import one_channel, packed_colors, read_raster
from flawboard_eval.io.palettes import Shown, doubt_about_indices, resolve_palette, shown_colors
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused, some

COLOR = 1 << 24  # Added to 0xRRGGBB, to tell a colour from a grey level or an index.
MANY_LEVELS = 32  # More distinct values than this are shades, not classes, unless classes are declared for them.


@dataclass(frozen=True)
class MaskedImage:
    """An image with what its folder and mask files say."""

    sample: Sample
    masks: list[Entry]
    sorted_by_folder: bool
    kind: str | None  # The defect that its folder names. None, if it is sorted by folder, means good.


@dataclass(frozen=True)
class MaskRuns:
    """A mask as runs of the values in its file."""

    height: int
    width: int
    ends: NDArray[np.uint32]
    values: NDArray[np.uint32]
    shown: Shown  # The colour of each value, where the file has a palette.
    bilevel: bool  # Its 1 is white.

    def in_color(self) -> MaskRuns:
        colors = np.array([self.shown.get(index, 0) + COLOR for index in range(256)], np.uint32)
        return replace(self, values=colors[self.values], shown={}) if self.shown else self


@dataclass(frozen=True)
class Coding:
    names: list[str]  # Background first.
    meaning: dict[int, int]  # The label for each value in the files.
    colors: list[int] | None = None
    declared_colors: bool = False


type MaskResult = MaskRuns | Refused | None  # None: the image has no mask.


def with_masks(images: list[MaskedImage], given: Hints, reading: Reading) -> tuple[list[Subset], list[Sample]]:
    """The samples come in the order of `images`, less those of splits that are not wanted."""
    declared = [name or f"class {index}" for index, name in enumerate(given.classes)]
    kinds = _kinds_by_subset(images)
    named = set().union(*kinds.values())
    if not any(image.masks for image in images) and not named <= set(declared[1:]):
        declared = []  # They are the values of masks, and there are none.
        given = Hints()
    by_folder = bool(named) and not given.colors and (not declared or named <= set(declared[1:]))
    if by_folder or declared:  # Otherwise the classes are whatever the masks of all the splits hold.
        wanted = reading.wants(image.sample.split for image in images)
        images = [image for image in images if image.sample.split in wanted]
    masks = list(parallel_map(lambda image: _read(image, given), images, batch=16))
    masks = _with_one_palette(masks)
    readable = [mask for mask in masks if isinstance(mask, MaskRuns)]
    coding = _choose_coding(readable, declared, given.colors, by_folder)
    names = dict.fromkeys(sorted(kinds), coding.names)
    if by_folder:
        names = {subset: declared or ["background", *sorted(kinds[subset])] for subset in names}
    masked = {(image.sample.subset, image.sample.split) for image in images if image.masks}
    samples = []
    for image, mask in zip(images, masks, strict=True):
        sample = image.sample
        kind = None
        if image.kind:
            kind = names[sample.subset].index(image.kind) - 1 if by_folder else 0
        if isinstance(mask, Refused):
            reading.note(sample, "unreadable-labels", str(mask))
        elif mask:
            sample = _with_label_map(sample, mask, kind, by_folder, coding, reading)
        elif image.sorted_by_folder:
            if kind is not None and (sample.subset, sample.split) in masked:
                reading.note(sample, "missing-mask")
            sample = replace(sample, labels=Labels(kind=kind))
        elif (sample.subset, sample.split) in masked:
            reading.note(sample, "missing-labels")
        samples.append(sample)
    shown = {} if by_folder else _palette_colors(readable, coding)
    subsets = [_subset(subset, classes, coding.colors, shown) for subset, classes in names.items()]
    return subsets, reading.measure(samples)


def _kinds_by_subset(images: list[MaskedImage]) -> dict[str, set[str]]:
    kinds: dict[str, set[str]] = {image.sample.subset: set() for image in images}
    for image in images:
        if image.kind:
            kinds[image.sample.subset].add(image.kind)
    return kinds


def _choose_coding(masks: list[MaskRuns], declared: list[str], colors: tuple[int, ...], by_folder: bool) -> Coding:
    """`by_folder`: the folders name the classes, so the masks only say where the defects are."""
    values = sorted({int(value) for mask in masks for value in np.unique(mask.values)})
    if by_folder:
        return _two_tone(values, ["background", "defect"])
    if values[-2:] == [1, IGNORE] and len(declared) <= 2 and _both_mark_defects(masks, declared):
        return _two_tone(values, declared or ["background", "defect"])
    return replace(_coding(values, declared, colors), declared_colors=bool(colors))


def _with_label_map(
    sample: Sample, mask: MaskRuns, kind: int | None, by_folder: bool, coding: Coding, reading: Reading
) -> Sample:
    only = kind + 1 if by_folder and kind is not None else None
    pixels = _label_map(mask, coding, sample, reading, only)
    if kind is not None and not Labels(pixels=pixels).defective:
        reading.note(sample, "empty-mask")
    elif not by_folder:
        kind = None
    return replace(sample, width=mask.width, height=mask.height, labels=Labels(pixels=pixels, kind=kind))


def _palette_colors(masks: list[MaskRuns], coding: Coding) -> Shown:
    """How the files show each index that is a class."""
    return {index: color for mask in masks for index, color in mask.shown.items() if coding.meaning.get(index) == index}


def _subset(name: str, names: list[str], colors: list[int] | None, shown: Shown) -> Subset:
    if len(names) > limits.LABEL_MAP_CLASSES:
        raise Refused(f"Label maps hold at most {limits.LABEL_MAP_CLASSES} classes, not {len(names)}.")
    background, *classes = (
        Category(at, label, colors[at] if colors else None, shown.get(at)) for at, label in enumerate(names)
    )
    return Subset(name, classes, background)


def _read(image: MaskedImage, given: Hints) -> MaskResult:
    """One image's masks, laid over one another."""
    pixels = None
    try:
        for file in image.masks:
            raster = read_raster(file, None if pixels is None else (pixels.shape[0], pixels.shape[1]))
            raster = on_black(resolve_palette(raster, file, given.colors, len(given.classes)))
            layer = one_channel(raster.pixels)
            if layer is None:
                layer = packed_colors(raster.pixels) + np.uint32(COLOR)
            elif raster.pixels.ndim == 3 and given.colors and int(layer.max()) * 0x010101 in given.colors:
                layer = layer.astype(np.uint32) * np.uint32(0x010101) + np.uint32(COLOR)
            elif layer.dtype.kind != "u" and not (layer.min() >= 0 and layer.max() < COLOR and (layer % 1 == 0).all()):
                raise Refused(f"{file} holds negative or fractional values, which are not classes.")
            pixels = layer if pixels is None else np.maximum(pixels, layer)
    except Refused as error:
        return error
    if pixels is None:
        return None
    ends, values = runs_of(pixels)
    if is_photograph(ends, values, len(given.classes) + 1):
        return Refused(
            f"{some(image.masks)} was taken for a mask, but looks like a photo. Say what it is, or leave it out."
        )
    shown = shown_colors(raster) if len(image.masks) == 1 and not given.colors else {}
    return MaskRuns(pixels.shape[0], pixels.shape[1], ends, values.astype(np.uint32), shown, raster.bilevel)


def _with_one_palette(masks: list[MaskResult]) -> list[MaskResult]:
    """Indices are classes only if each has one colour throughout. An optimiser gives every file its own palette."""
    if not doubt_about_indices(mask.shown for mask in masks if isinstance(mask, MaskRuns)):
        return masks
    return [mask.in_color() if isinstance(mask, MaskRuns) else mask for mask in masks]


def _both_mark_defects(masks: list[MaskRuns], declared: list[str]) -> bool:
    """Whether 1 and 255 are two ways to save white. Otherwise 255 is to be ignored."""
    ones = [mask for mask in masks if 1 in mask.values]
    if all(mask.bilevel for mask in ones):
        return True
    if not declared and not any(IGNORE in mask.values for mask in ones):
        raise Refused(
            "Some masks hold 1 and others 255, so 255 could mark defects or pixels to ignore. "
            "Save every defect with the same value, or give --classes background,defect to have 255 ignored."
        )
    return False


def _brightness(value: int) -> int:
    return max((value - COLOR).to_bytes(3)) if value >= COLOR else value


def _is_shaded(values: list[int]) -> bool:
    """Whether the masks are black and white with soft edges, as resizing or JPEG leaves them."""
    levels = {_brightness(value) for value in values} - {0, 255}
    return len(levels) > MANY_LEVELS and max(levels) > 127 and min(levels) < 128


def _two_tone(values: list[int], names: list[str], shaded: bool = False) -> Coding:
    floor = max(map(_brightness, values)) // 2 if values and (shaded or _is_shaded(values)) else 0
    return Coding(names, {value: int(_brightness(value) > floor) for value in values})


def _coding(values: list[int], declared: list[str], colors: tuple[int, ...]) -> Coding:
    if colors:
        names = declared or ["background", *(f"#{color:06x}" for color in colors[1:])]
        if len(names) != len(colors):
            raise Refused(f"--colors gives {len(colors)} colours for {len(names)} classes.")
        plain = [value for value in values if value < COLOR]
        meaning = {color + COLOR: index for index, color in enumerate(colors)}
        if plain and all(value * 0x010101 in colors for value in plain):  # Grey levels, declared as colours.
            return Coding(names, meaning | {value: colors.index(value * 0x010101) for value in plain})
        return Coding(names, meaning | _coding(plain, names, ()).meaning)
    count = len(declared)
    two = declared or ["background", "defect"]
    inner = [value for value in values if value not in (0, IGNORE)]
    if count in (0, 2) and (not inner or _is_shaded(values) or (len(values) <= 2 and inner[0] > MANY_LEVELS)):
        return _two_tone(values, two)
    if count == 2 and IGNORE in values and len(inner) > 1 and IGNORE > inner[-1] > 127:
        return _two_tone(values, two, shaded=True)
    if inner and inner[-1] >= COLOR and declared:
        found = some(f"{value - COLOR:06x}" for value in values if value >= COLOR)
        raise Refused(f"The masks are in colour ({found}). Give each class's colour with --colors.")
    if declared or max(inner) < max(MANY_LEVELS, 2 * len(inner)) < IGNORE:
        names = declared or ["background", *(f"class {index}" for index in range(1, max(inner) + 1))]
        return Coding(names, {index: index for index in (*range(len(names)), IGNORE)})
    shades = {value: value - COLOR if value >= COLOR else min(value, 255) * 0x010101 for value in values}
    found_colors = sorted({0, *shades.values()})
    if len(found_colors) > MANY_LEVELS:
        raise Refused(f"The masks hold {len(found_colors):,} different values. Name the classes with --classes.")
    names = ["background", *(f"#{color:06x}" for color in found_colors[1:])]
    return Coding(names, {value: found_colors.index(shade) for value, shade in shades.items()}, found_colors)


def _label_map(mask: MaskRuns, coding: Coding, sample: Sample, reading: Reading, only: int | None) -> LabelMap:
    """`only` is the label of every marked pixel, where the image's folder names the class."""
    values, which = np.unique(mask.values, return_inverse=True)
    if unknown := [value for value in values.tolist() if value not in coding.meaning]:
        spelt = some(f"the colour {value - COLOR:06x}" if value >= COLOR else value for value in unknown)
        cure = "List every class in --classes, with its colour or grey level in --colors"
        reading.note(
            sample, "unreadable-labels", f"Its mask holds {spelt}; the classes are {some(coding.names)}. {cure}."
        )
    labels = np.array([coding.meaning.get(value, IGNORE) for value in values.tolist()], np.uint8)
    if (
        len(coding.names) == 2
        and not unknown
        and (values[labels == 0] % COLOR > 0).any()
        and not coding.declared_colors
    ):
        reading.note(sample, "grey-edges")
    return pack(mask.height, mask.width, mask.ends, (labels * np.uint8(only or 1))[which])
