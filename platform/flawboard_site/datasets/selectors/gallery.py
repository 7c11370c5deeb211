"""Looking at a split: which images pass a filter, and what there is to draw on each."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
from django.db.models import Q, QuerySet

from flawboard_eval.datasets.label_runs import boxed_instances
from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.slices import SliceCount
from flawboard_eval.io.geometry import Box
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.access import sees_files, sees_labels
from flawboard_site.datasets.filters import ImageFilter, has_trait
from flawboard_site.datasets.models import Image, Split, Statistics, Version
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.web.errors import Forbidden

LAYERS = ("thumbnail", "visible", "thermal", "range", "mask")
MOST_ANNOTATIONS = 500  # That are drawn on one image.


@dataclass(frozen=True)
class Cover:
    split: Split
    images: QuerySet[Image]


@dataclass(frozen=True)
class Annotation:
    name: str  # Of its class.
    box: Box
    polygons: list[list[float]]  # Empty for a box or a mask.
    crowd: bool
    difficult: bool


@dataclass(frozen=True)
class ImageDetail:
    image: Image
    layers: list[str]
    annotations: list[Annotation] | None = None  # None where labels are hidden or unknown.
    annotations_left_out: int = 0
    original: str | None = None  # Of a hidden image: its path in the imported files, and its part.
    part: str | None = None
    metadata: Mapping[str, str] | None = None  # None where labels are hidden.


def images_of(viewer: Viewer, split: Split, filters: ImageFilter) -> QuerySet[Image]:
    if filters.uses_labels and not sees_labels(viewer, split):
        raise Forbidden("This split's labels are hidden, so it cannot be filtered by them.")
    images = split.images.order_by("position").defer("labels")
    if filters.subset:
        images = images.filter(subset=filters.subset)
    if filters.name:
        images = images.filter(_has_class(split.version, filters.name))
    if filters.state:
        images = images.filter(defective=filters.state == "defective")
    if filters.size:
        images = images.filter(has_trait("sizes", filters.size))
    if filters.contact:
        images = images.filter(has_trait("contacts", filters.contact))
    if filters.slice:
        images = images.filter(has_trait("slices", filters.slice))
    return images


def slices_of(viewer: Viewer, split: Split) -> list[SliceCount]:
    """Metadata is as secret as the labels."""
    stored = Statistics.objects.filter(split=split).values_list("slices", flat=True)
    return msgspec.convert(stored.first() or [], list[SliceCount]) if sees_labels(viewer, split) else []


def _has_class(version: Version, name: str) -> Q:
    """Each subset has its own index for the class."""
    condition = Q(pk=None)
    for subset in version.subsets:
        for index, category in enumerate(subset.classes):
            if category.name == name:
                condition |= Q(subset=subset.name) & has_trait("classes", index)
    return condition


def cover_of(viewer: Viewer, version: Version, count: int) -> Cover | None:
    """A few defective images with open labels."""
    open_splits = version.splits.filter(access=Split.Access.LABELLED, withheld=False)
    split = open_splits.first() if sees_files(viewer, version) else None
    if split is None:
        return None
    return Cover(split, split.images.filter(defective=True).order_by("position").defer("labels")[:count])


def detail_of(viewer: Viewer, image: Image) -> ImageDetail:
    if not sees_labels(viewer, image.split):
        return ImageDetail(image, layers_of(image, labelled=False))
    hidden = image.split.access == Split.Access.HIDDEN
    return ImageDetail(
        image,
        layers_of(image, labelled=True),
        annotations=None if image.labels is None else annotations_of(image),
        annotations_left_out=annotations_left_out(image),
        original=image.origin if hidden else None,
        part=image.part if hidden else None,
        metadata=dict(sorted(image.metadata.items())),
    )


def _instances(image: Image) -> list[Instance]:
    labels = labels_of(image)
    return boxed_instances(labels) if labels else []


def annotations_of(image: Image) -> list[Annotation]:
    classes = image.table.classes
    return [
        Annotation(
            name=classes[instance.category].name,
            box=instance.box,
            polygons=instance.shape if isinstance(instance.shape, list) else [],
            crowd=instance.crowd,
            difficult=instance.difficult,
        )
        for instance in _instances(image)[:MOST_ANNOTATIONS]
    ]


def annotations_left_out(image: Image) -> int:
    return max(len(_instances(image)) - MOST_ANNOTATIONS, 0)


def frames_of(image: Image) -> list[str]:
    """The layers that are drawn from its files."""
    return [layer for layer in layers_of(image, labelled=False) if layer != "thumbnail"]


def layers_of(image: Image, labelled: bool) -> list[str]:
    labels = labels_of(image) if labelled else None
    present = {
        "thermal": image.thermal_id or image.thermal_in_alpha,
        "range": image.range_id,
        "mask": labels and (labels.pixels or any(instance.shape is not None for instance in labels.instances)),
    }
    return [layer for layer in LAYERS if present.get(layer, True)]
