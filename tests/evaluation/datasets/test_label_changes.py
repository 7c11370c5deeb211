"""What is said of an image whose labels differ between two versions."""

import numpy as np
import pytest

from flawboard_eval.datasets.changes import label_change
from flawboard_eval.datasets.label_geometry import instances_of, pack, runs_of
from flawboard_eval.datasets.model import IGNORE, Category, Instance, Labels, Sample, Subset

TABLE = Subset("", [Category(1, "hole"), Category(2, "stain")])
HOLE, STAIN = Instance(0, (2, 2, 8, 8)), Instance(1, (20, 20, 5, 5))


def summary(before, after, new_table=TABLE):
    old, new = (Sample("", "test", "a.png", 1, 32, 32, labels) for labels in (before, after))
    change = label_change(old, TABLE, new, new_table)
    return change and change.summary


def label_map(*patches):
    canvas = np.zeros((32, 32), np.uint8)
    for value, corner in patches:
        canvas[corner : corner + 4, corner : corner + 4] = value
    return Labels(pixels=pack(32, 32, *runs_of(canvas)))


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([STAIN, HOLE], None),
        ([Instance(0, (2.001, 2, 7.999, 8), area=64), STAIN], None),
        ([HOLE], "1 stain removed"),
        ([HOLE, STAIN, HOLE], "1 hole added"),
        ([Instance(0, (3, 2, 8, 8)), STAIN], "1 hole redrawn"),
        ([Instance(0, (12, 12, 4, 4)), STAIN], "1 hole added, 1 hole removed"),
        ([Instance(1, HOLE.box), STAIN], "1 hole changed to stain"),
        ([Instance(0, HOLE.box, crowd=True), STAIN], "1 hole flagged as a crowd"),
        ([Instance(0, HOLE.box, [[2, 2, 10, 2, 10, 10]]), STAIN], "1 hole redrawn"),
    ],
)
def test_defects_are_matched_before_they_are_counted(after, expected):
    assert summary(Labels([HOLE, STAIN]), Labels(after)) == expected


def test_classes_go_by_name():
    swapped = Subset("", TABLE.classes[::-1])
    assert summary(Labels([HOLE]), Labels([Instance(1, HOLE.box)]), swapped) is None
    assert summary(Labels([HOLE]), Labels([HOLE]), swapped) == "1 hole changed to stain"


def test_unknown_labels_are_not_defect_free():
    assert summary(None, Labels()) == "from unlabelled to defect-free"
    assert summary(Labels([HOLE, HOLE]), None) == "from 2 hole to unlabelled"
    assert summary(None, None) is None


def test_a_label_map_equals_its_regions_and_its_ignored_pixels_count():
    before = label_map((1, 0), (2, 10))
    assert summary(before, Labels(instances_of(before))) is None
    assert summary(before, label_map((1, 0), (2, 11))) == "1 stain redrawn"
    assert summary(before, label_map((1, 0), (2, 10), (IGNORE, 20))) == "mask redrawn"
