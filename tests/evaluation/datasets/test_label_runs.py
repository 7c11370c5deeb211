"""What is worked out from runs equals what is worked out from the painted image."""

import numpy as np
import pytest

from flawboard_eval.datasets.label_geometry import instances_of, pack, paint, runs_of
from flawboard_eval.datasets.label_runs import boxed_instances, paint_thinned
from flawboard_eval.datasets.model import IGNORE, Labels


def random_maps(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        height, width = rng.integers(1, 24, 2).tolist()
        pixels = rng.choice(np.array([0, 1, 3, IGNORE], np.uint8), (height, width), p=rng.dirichlet([1, 1, 1, 0.3]))
        yield pixels, Labels(pixels=pack(height, width, *runs_of(pixels)))


def test_the_regions_of_a_label_map_have_the_same_classes_boxes_and_order():
    for _, labels in random_maps(0):
        expected = [(instance.category, instance.box) for instance in instances_of(labels)]
        assert [(instance.category, instance.box) for instance in boxed_instances(labels)] == expected


@pytest.mark.parametrize("step", [1, 2, 5, 30])
def test_a_thinned_map_is_every_so_many_pixels_of_the_whole(step):
    for pixels, labels in random_maps(step):
        assert np.array_equal(paint_thinned(labels, *pixels.shape, step), pixels[::step, ::step])
        masks = Labels(instances_of(labels))
        assert np.array_equal(paint_thinned(masks, *pixels.shape, step), paint(masks, *pixels.shape)[::step, ::step])
