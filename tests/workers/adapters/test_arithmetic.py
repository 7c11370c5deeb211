"""The adapters' own resizing and suppression, against independent ones."""

import numpy as np
import pytest
from pycocotools import mask as coco_masks

from flawboard_eval.datasets.readers.places import is_good
from flawboard_workers.sandbox.inside.adapters import placement
from flawboard_workers.sandbox.inside.adapters.classes import means_no_defect
from flawboard_workers.sandbox.inside.adapters.description import Fit, Input, Resize
from flawboard_workers.sandbox.inside.adapters.detections import suppress
from flawboard_workers.sandbox.inside.adapters.pixels import planes_of, resized


@pytest.mark.parametrize("seed", range(10))
def test_linear_resizing_is_opencvs_within_a_grey_level(seed):
    cv2 = pytest.importorskip("cv2", reason="The `baselines` extra is not installed.")
    random = np.random.default_rng(seed)
    height, width, new_height, new_width = random.integers(1, 90, 4).tolist()
    image = random.integers(256, size=(height, width, 3), dtype=np.uint8)
    found = resized(planes_of(image), new_width, new_height, Resize.LINEAR)
    assert np.abs(found - planes_of(cv2.resize(image, (new_width, new_height)))).max() <= 1


@pytest.mark.parametrize("seed", range(5))
def test_suppression_keeps_each_box_that_no_kept_one_of_its_class_overlaps(seed):
    random = np.random.default_rng(seed)
    boxes = np.hstack([random.uniform(0, 30, (200, 2)), random.uniform(10, 30, (200, 2))])
    labels = random.integers(3, size=200)
    overlapping = (coco_masks.iou(boxes, boxes, [False] * 200) > 0.5) & (labels[:, None] == labels)
    expected = []
    for row in range(200):
        if not overlapping[row, expected].any():
            expected.append(row)
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    assert suppress(corners, labels, 0.5, 300).tolist() == expected
    assert suppress(corners, labels, 0.5, 7).tolist() == expected[:7]


@pytest.mark.parametrize("fit", Fit)
def test_a_large_label_map_is_the_same_when_made_in_bands(fit, monkeypatch):
    scores = np.random.default_rng(0).random((3, 16, 16), np.float32)
    placed = placement.place(50, 170, Input((64, 64), fit))
    monkeypatch.setattr(placement, "BAND_VALUES", 1000)
    assert placed.best_classes(scores).tolist() == placed.grid_in_image(scores).argmax(axis=0).tolist()


@pytest.mark.parametrize("name", ["OK", "Good", "defect-free", "No_Defect", "normal", "NOK", "not good", "hole"])
def test_a_class_means_no_defect_as_a_datasets_folder_does(name):
    assert means_no_defect(name) == is_good(name)
