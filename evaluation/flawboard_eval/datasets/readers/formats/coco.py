"""COCO JSON, as its makers, Roboflow, CVAT and VISION write it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from flawboard_eval import limits
from flawboard_eval.datasets.label_geometry import polygon_bounds
from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations, SizeOf
from flawboard_eval.datasets.readers.formats.declaration import CollectionFormat
from flawboard_eval.datasets.readers.formats.outlines import rotated_box
from flawboard_eval.io import jsons, rle
from flawboard_eval.io.coco_records import (
    CocoAnnotation,
    CocoCategory,
    CocoFile,
    CocoImage,
    CvatAttributes,
    plain_id,
    shape_of,
)
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

OTHER_TASKS = ("captions_", "person_keypoints")  # COCO's own files that label the same images for something else.


def recognises(entry: Entry) -> bool:
    if entry.suffix != ".json" or entry.name.startswith(OTHER_TASKS):
        return False
    raw = jsons.read_json(entry)
    return jsons.has_key(raw, "images") and jsons.has_key(raw, "annotations", "categories")


def read(entry: Entry, size_of: SizeOf) -> Annotations:
    """`size_of` measures an image whose size the file leaves out."""
    document = _document(entry)
    annotations = document.annotations or []
    used = {annotation.category_id for annotation in annotations}
    parents = _unused_parents(document.categories, used)
    categories = [category for category in document.categories if category not in parents]
    declared = len(categories)
    unknown = sorted(used - {category.id for category in categories})
    categories += [CocoCategory(id, f"class {id}") for id in unknown]
    indices = {category.id: index for index, category in enumerate(categories)}
    by_image: dict[int | str, list[CocoAnnotation]] = defaultdict(list)
    for annotation in annotations:
        by_image[plain_id(annotation.image_id)].append(annotation)
    images = []
    for image, path in zip(document.images, _paths(document.images, entry), strict=True):
        id = plain_id(image.id)
        width, height = _size(image, path, entry) or size_of(path) or (0, 0)
        instances = []
        fault = ""
        for annotation in by_image.pop(id, []):
            try:
                instances.append(_instance(annotation, indices[annotation.category_id], width, height))
            except Refused as error:
                fault = f"{entry}: {error}"
        # A file with no annotation at all lists images whose labels are withheld.
        images.append(AnnotatedImage(path, width, height, instances if annotations else None, id, fault=fault))
    return Annotations(
        images,
        classes=[str(category.id if category.name is None else category.name) for category in categories],
        class_ids=list(indices),
        undeclared=frozenset(range(declared, len(categories))),
        unused_parents=[str(category.name) for category in parents],
        orphans=[f"image_id {brief(id)}" for id in by_image],
    )


def _document(entry: Entry) -> CocoFile:
    raw = jsons.read_json(entry)
    if jsons.first_token(raw) == b"[":
        raise Refused(f"{entry} is a list, like predictions. The truth comes first, and has `images`.")
    document = jsons.decode(raw, CocoFile, entry)
    sides = [side for annotation in document.annotations or () for side in annotation.bbox or ()]
    if max(sides, default=2) <= 1.01 and any(side % 1 for side in sides):
        raise Refused(f"{entry}: every bbox lies within 0 to 1, so they seem normalised. COCO's are in pixels.")
    if len({category.id for category in document.categories}) < len(document.categories):
        raise Refused(f"{entry}: two categories have the same id. Give each its own.")
    return document


def _unused_parents(categories: list[CocoCategory], used: set[int]) -> list[CocoCategory]:
    """Roboflow adds a category that is only the parent of the others."""
    parents = {category.supercategory for category in categories}
    return [
        category
        for category in categories
        if category.id not in used and category.supercategory == "none" and category.name in parents
    ]


def _paths(images: list[CocoImage], entry: Entry) -> list[str]:
    ids = [plain_id(image.id) for image in images]
    paths = [(image.file_name or str(id)).replace("\\", "/") for image, id in zip(images, ids, strict=True)]
    for what, values in (("id", ids), ("file_name", paths)):
        for value, count in Counter(values).most_common(1):
            if count > 1:
                raise Refused(f"{entry}: {count} images have the {what} {brief(value)}. Give each its own.")
    return paths


def _size(image: CocoImage, path: str, entry: Entry) -> tuple[int, int] | None:
    width, height = image.width or 0, image.height or 0
    if not (width >= 0 and height >= 0 and max(width, 1) * max(height, 1) <= limits.PIXELS):
        raise Refused(f"{entry}: {brief(path)} is {width}×{height}; the limit is {limits.PIXELS:,} pixels.")
    return (int(width), int(height)) if width >= 1 and height >= 1 else None


def _instance(annotation: CocoAnnotation, category: int, image_width: int, image_height: int) -> Instance:
    shape = shape_of(annotation.segmentation)
    sides: Sequence[float]
    if isinstance(shape, Rle):
        counts = rle.checked(shape, image_height, image_width)
        shape = Rle(shape.size, counts)
        sides = annotation.bbox or rle.bounds(counts, *shape.size)
    elif shape:
        rle.perimeter(shape, image_height, image_width)
        sides = annotation.bbox or polygon_bounds(shape)
    else:
        sides = annotation.bbox or ()
    if len(sides) != 4 or not all(map(math.isfinite, (*sides, annotation.area or 0))):
        raise Refused("an annotation needs a bbox of four finite numbers, or a segmentation.")
    x, y, width, height = sides
    # A box drawn from right to left has a negative width.
    box = (min(x, x + width), min(y, y + height), abs(width), abs(height))
    rotation = annotation.attributes.rotation if isinstance(annotation.attributes, CvatAttributes) else None
    if rotation and shape is None:
        shape = rotated_box(box, rotation)
        box = polygon_bounds(shape)
    area = None if annotation.area is None else abs(annotation.area)
    return Instance(category, box, shape, area, bool(annotation.iscrowd), bool(annotation.difficult))


FORMAT = CollectionFormat(name="coco", title="COCO", recognises=recognises, read=read)
