"""Which class an image has."""

from flawboard_eval.datasets.model import Labels, Subset


def has_one_class(labels: Labels) -> bool:
    return len(_defect_classes(labels)) <= 1


def class_of(labels: Labels, subset: Subset) -> int:
    """An index into `class_names`."""
    return next(iter(_defect_classes(labels)), len(subset.classes))


def _defect_classes(labels: Labels) -> set[int]:
    """An image's folder decides, and without one its boxes or masks do."""
    return labels.categories if labels.kind is None else {labels.kind}
