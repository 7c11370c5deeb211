"""labelme's JSON, one file for each image. X-AnyLabeling writes it too."""

import math
from dataclasses import replace

import msgspec

from flawboard_eval.datasets.readers.formats import outlines
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations
from flawboard_eval.datasets.readers.formats.declaration import PerImageFormat
from flawboard_eval.datasets.readers.formats.regions import ClassNames, Region, image_size, to_instances
from flawboard_eval.io import jsons
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.images import read_raster
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

# labelme's own labels.
BACKGROUND = "_background_"
IGNORED = "__ignore__"


class Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: bytes | None = None  # A PNG of the box between the two points.
    difficult: bool | None = None


class Document(msgspec.Struct, rename="camel"):
    shapes: list[Shape]
    flags: dict[str, bool | None] | None = None
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def recognises(entry: Entry) -> bool:
    raw = jsons.peek(entry)
    return jsons.has_key(raw, "shapes") and jsons.has_key(raw, "imagePath", "imageData", "imageHeight")


def read(entry: Entry) -> Annotations:
    document = jsons.decode(jsons.read_json(entry), Document, entry)
    name = (document.image_path or "").replace("\\", "/")
    tags = [flag for flag, is_set in (document.flags or {}).items() if is_set]
    classes = ClassNames()
    try:
        width, height = image_size(document.image_width, document.image_height)
        instances = to_instances(_regions(document.shapes, width, height), tags, classes, width, height)
    except Refused as error:
        return Annotations([AnnotatedImage(name, fault=f"{entry}: {error}")], [])
    return Annotations([AnnotatedImage(name, width, height, instances)], classes.names)


def _regions(shapes: list[Shape], width: int, height: int) -> list[Region]:
    regions: list[Region] = []
    for shape in shapes:
        region = _region(shape, width, height)
        if region.label == IGNORED:
            raise Refused(
                f"a region is labelled {IGNORED}, which only a label map can say. "
                "Delete the region, or export label maps with 255 in its place."
            )
        if region.label == BACKGROUND:
            regions = [rest for earlier in regions for rest in _erased(earlier, region, width, height)]
        else:
            regions.append(replace(region, group=shape.group_id, difficult=bool(shape.difficult)))
    return regions


def _erased(region: Region, background: Region, width: int, height: int) -> list[Region]:
    """What is left of a region after background is painted over it, which is how labelme's users cut holes."""
    if region.shape is None:
        return [region]
    shape = outlines.without(region.shape, background.outline, width, height)
    box = outlines.bounds(shape)
    return [replace(region, box=box, shape=shape)] if any(box[2:]) else []


def _region(shape: Shape, width: int, height: int) -> Region:
    label = str(shape.label)
    points = shape.points
    if not all(math.isfinite(coordinate) for point in points for coordinate in point):
        raise Refused("a shape has a coordinate that is not a finite number.")
    match shape.shape_type or "polygon", points:
        case "rectangle", [first, second] | [first, _, second, _]:
            return Region(label, outlines.box_between(first, second))
        case "polygon" | "oriented_rectangle" | "rotation" | "quadrilateral", _:
            return Region.outlined(label, outlines.polygon(points))
        case "circle", [centre, on_rim]:
            radius = math.dist(centre, on_rim)
            return Region.outlined(label, outlines.ellipse(centre, radius, radius))
        case "line" | "linestrip", _:
            return Region.outlined(label, outlines.stroke(points))
        case "point" | "points", _:
            return Region.outlined(label, outlines.dots(points))
        case "mask", [top_left, _] if shape.mask:
            return Region.outlined(label, _mask(shape.mask, top_left, width, height))
    raise Refused(f"a “{brief(shape.shape_type)}” with {len(points)} points is no shape of labelme's. Draw it again.")


def _mask(png: bytes, top_left: outlines.Point, width: int, height: int) -> Rle:
    pixels = read_raster(Entry.of("a shape's mask", png)).pixels
    patch = (pixels if pixels.ndim == 2 else pixels[..., 0]) > 0
    return outlines.mask_from_patch(patch, round(top_left[0]), round(top_left[1]), width, height)


FORMAT = PerImageFormat(name="labelme", title="labelme", recognises=recognises, read=read, yields_to_masks=True)
