"""A cohort's defects as arrays, compiled once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.label_geometry import border_distance, instances_of, outlines_of
from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.size_bands import SizeBand
from flawboard_eval.io import rle
from flawboard_eval.kernels import parallel_map
from flawboard_eval.scoring.evidence import Cohort

# COCO's ranges of area, in pixels. Both ends belong to a range.
SIZES = {"": (0.0, np.inf)} | {f"_{band}": band.area_range for band in SizeBand}
SIZE_BOUNDS = np.array(list(SIZES.values()))
BORDER, NEAR_BORDER, CORE = range(3)


@dataclass(frozen=True)
class Truths:
    """By image, then by class, then in file order."""

    class_names: list[str]
    defective: NDArray[np.bool_]  # (images,)
    frame: NDArray[np.int64]  # (images, 2) width, height
    image: NDArray[np.int32]  # (n,) index into the cohort's images
    category: NDArray[np.int64]  # (n,)
    box: NDArray[np.float64]  # (n, 4)
    area: NDArray[np.float64]  # (n,)
    crowd: NDArray[np.bool_]  # (n,)
    counts: NDArray[np.bool_]  # (n, sizes) whether it is there to be found, in each range of size
    zone: NDArray[np.int64]  # (n,) BORDER, NEAR_BORDER or CORE
    edges: NDArray[np.int64]  # The masks' run edges, end to end.
    edge_start: NDArray[np.int64]  # (n + 1,)
    mask_area: NDArray[np.int64]  # (n,)


def compile_truths(cohort: Cohort, catalog: Catalog, masks: bool, class_agnostic: bool) -> Truths:
    instances: list[Instance] = []
    per_image = []
    for found in parallel_map(outlines_of if masks else instances_of, cohort.labels, batch=64):
        instances += found if class_agnostic else sorted(found, key=lambda instance: instance.category)
        per_image.append(len(found))
    image = np.repeat(np.arange(len(per_image), dtype=np.int32), per_image)
    box = np.array([instance.box for instance in instances], np.float64).reshape(-1, 4)
    height, width = catalog.height[cohort.images[image]], catalog.width[cohort.images[image]]
    edges = [
        rle.edges_of(rle.compress(instance.shape or [], int(down), int(across)))
        for instance, down, across in zip(instances if masks else (), height, width, strict=False)
    ]
    mask_area = np.array([rle.area_of(mask) for mask in edges], np.int64)
    stated = np.array([np.nan if instance.area is None else instance.area for instance in instances])
    area = np.where(np.isnan(stated), mask_area if masks else box[:, 2] * box[:, 3], stated)
    crowd = np.array([instance.crowd for instance in instances], bool)
    ignored = crowd | np.array([instance.difficult for instance in instances], bool)
    distance = border_distance(box, width, height)
    return Truths(
        ["defect"] if class_agnostic else [category.name for category in catalog.subsets[cohort.subset].classes],
        np.array([labels.defective for labels in cohort.labels]),
        np.stack([catalog.width[cohort.images], catalog.height[cohort.images]], axis=1),
        image,
        np.array([0 if class_agnostic else instance.category for instance in instances], np.int64),
        box,
        area,
        crowd,
        in_size_ranges(area) & ~ignored[:, None],
        np.select([distance <= 0, distance <= 1], [BORDER, NEAR_BORDER], CORE),
        np.concatenate([np.zeros(0, np.int64), *edges]),
        np.cumsum([0, *map(len, edges)]),
        mask_area,
    )


def in_size_ranges(area: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (area[:, None] >= SIZE_BOUNDS[:, 0]) & (area[:, None] <= SIZE_BOUNDS[:, 1])
