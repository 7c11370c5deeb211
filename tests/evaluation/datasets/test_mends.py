"""Corrections and redrawings of labels in the forms that are not plain polygons."""

import numpy as np
import pytest

from flawboard_eval.datasets.label_geometry import pack, paint, remap_classes, runs_of
from flawboard_eval.datasets.model import IGNORE, VISIBLE, Category, Instance, Labels, Sample, Subset
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.readers.separate_labels import index_in
from flawboard_eval.datasets.revising import mends
from flawboard_eval.datasets.revising.redrawing import Tool, files_for, redrawn
from flawboard_eval.io.tree import Entry
from tests.datasets import HEIGHT, WIDTH, ring

SUBSET = Subset("", [Category(1, "hole"), Category(2, "stain & <spot>")])


def canvas():
    """A hollow hole with a second one inside it, a stain, and a corner that is ignored."""
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    pixels[2:12, 2:12], pixels[4:10, 4:10], pixels[6:8, 6:8] = 1, 0, 1
    pixels[20:25, 30:40], pixels[20, 30], pixels[40:, 60:] = 2, 0, IGNORE
    return pixels


def as_map(pixels, kind=None):
    return Labels(pixels=pack(HEIGHT, WIDTH, *runs_of(pixels)), kind=kind)


def test_in_a_label_map_only_the_doubted_region_changes():
    expected = canvas()
    expected[2:12, 2:12], expected[4:10, 4:10], expected[6:8, 6:8] = 2, 0, 1
    assert mends.reclassified(as_map(canvas()), 0, (2, 2, 10, 10), 1) == as_map(expected)

    expected = canvas()
    expected[30:34, 0:5] = 2
    assert mends.with_defect(as_map(canvas()), 1, (-3, 30, 8, 4), (WIDTH, HEIGHT), True) == as_map(expected)

    good = mends.without_defects(as_map(canvas(), kind=0))
    assert (good.defective, paint(good, HEIGHT, WIDTH).sum()) == (False, 8 * 4 * IGNORE)


def test_a_folders_class_goes_with_its_last_defect():
    labels = Labels([Instance(0, (1, 1, 5, 5))], kind=0)
    assert mends.reclassified(labels, 0, (1, 1, 5, 5), None) == Labels()
    assert mends.reclassified(labels, 0, (1, 1, 5, 5), 1).kind == 1


def through(tool, labels):
    sample = Sample("", "test", "a.png", 1, WIDTH, HEIGHT, labels, {VISIBLE: Entry.of("a.png", b"")})
    files = [Entry.of(*file) for file in files_for(tool, [sample], {"": SUBSET}) if not file[0].endswith(".png")]
    read = read_dataset(files, Hints())
    moves = [index_in(list(SUBSET.classes), category) for category in read.subsets[0].classes]
    return sample, remap_classes(read.samples[0].labels, moves).instances


@pytest.mark.parametrize("tool", Tool)
def test_labels_come_back_as_they_left_but_for_what_was_redrawn(tool):
    crowd = Instance(1, (1.5, 2.25, 5, 5), area=3, crowd=True)
    two_rings = Instance(0, (10, 10, 25, 5), [ring((10, 10, 5, 5)), ring((30, 10, 5, 5))], area=50)
    sample, drawn = through(tool, Labels([crowd, two_rings]))
    assert redrawn(sample, drawn) == sample.labels
    assert redrawn(sample, drawn[:1]) == Labels([crowd])

    sample, drawn = through(tool, as_map(canvas(), kind=1))
    assert redrawn(sample, drawn) == sample.labels
    assert redrawn(sample, drawn[:2]) == as_map(np.where(canvas() == 2, np.uint8(0), canvas()), kind=0)
