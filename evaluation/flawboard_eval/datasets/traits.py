"""What a gallery can filter an image by."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

import msgspec
import numpy as np

from flawboard_eval.datasets.label_geometry import border_distance
from flawboard_eval.datasets.model import Instance, Sample
from flawboard_eval.datasets.size_bands import SizeBand


class Contact(StrEnum):
    """Whether a defect touches the edge of its image."""

    BORDER = "border"
    INTERIOR = "interior"


class ImageTraits(msgspec.Struct, frozen=True):
    """Each holds whatever at least one of the image's defects has."""

    classes: frozenset[int] = frozenset()  # Indices into its subset's classes.
    sizes: frozenset[SizeBand] = frozenset()  # By the area of the box.
    contacts: frozenset[Contact] = frozenset()
    slices: frozenset[str] = frozenset()  # Those of its split that the image itself is in, such as loom=7.

    @classmethod
    def of(cls, sample: Sample, instances: Sequence[Instance], slices: Iterable[str] = ()) -> ImageTraits:
        """`instances` are those of its labels, or the regions of its mask."""
        boxes = np.array([instance.box for instance in instances]).reshape(-1, 4)
        areas = boxes[:, 2] * boxes[:, 3]
        distances = border_distance(boxes, sample.width, sample.height)
        return cls(
            classes=frozenset(sample.labels.categories if sample.labels else ()),
            sizes=frozenset(map(SizeBand.of, areas)),
            contacts=frozenset(Contact.BORDER if distance <= 0 else Contact.INTERIOR for distance in distances),
            slices=frozenset(slices),
        )
