"""COCO's records as JSON spells them, in labels and predictions alike."""

import re

import msgspec

from flawboard_eval.io.geometry import Polygons, Rle

Id = int | float | str
Segmentation = Rle | list[list[float] | float] | None  # Some tools leave the outer list off a lone polygon.


class CocoImage(msgspec.Struct):
    id: Id
    file_name: str | None = None
    width: float | None = None
    height: float | None = None


class CocoCategory(msgspec.Struct):
    id: int
    name: Id | None = None
    supercategory: Id | None = None


class CvatAttributes(msgspec.Struct):
    rotation: float | None = None  # Degrees clockwise about the box's centre. The bbox is the one before the turn.


class CocoAnnotation(msgspec.Struct):
    image_id: Id
    category_id: int
    bbox: list[float] | None = None
    segmentation: Segmentation = None
    area: float | None = None
    iscrowd: bool | float | None = False
    difficult: bool | float | None = False
    attributes: CvatAttributes | list[object] | str | None = None


class CocoFile(msgspec.Struct):
    images: list[CocoImage]
    categories: list[CocoCategory] = []
    annotations: list[CocoAnnotation] | None = None


def plain_id(value: Id) -> int | str:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, str):
        match = re.fullmatch(r"\s*(-?\d{1,40})(\.0*)?\s*", value, re.ASCII)
        return int(match[1]) if match else value
    return str(value) if isinstance(value, float) and not value.is_integer() else int(value)


def shape_of(segmentation: Segmentation) -> Polygons | Rle | None:
    if not isinstance(segmentation, list):
        return segmentation
    loose = [value for value in segmentation if not isinstance(value, list)]
    return [ring for ring in (*segmentation, loose) if isinstance(ring, list) and ring] or None
