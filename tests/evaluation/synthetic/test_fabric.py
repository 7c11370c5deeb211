import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from scipy.ndimage import binary_dilation

from flawboard_eval.scoring.evaluation import load_truth, score
from flawboard_eval.synthetic.fabric import CLASSES, weave, write_dataset


def test_a_seed_fixes_the_picture_and_its_labels():
    (first, labels), (again, same_labels), (other, _) = (weave(seed, 160, 96, defects=CLASSES) for seed in (7, 7, 8))
    assert (first.mode, first.size) == ("RGB", (160, 96))
    assert (first.tobytes(), labels) == (again.tobytes(), same_labels)
    assert first.tobytes() != other.tobytes()


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
@pytest.mark.parametrize("name", CLASSES)
def test_a_label_outlines_the_pixels_that_its_defect_changed(name):
    for seed in range(12):
        sound, _ = weave(seed, 320, 200, defects=[])
        flawed, [instance] = weave(seed, 320, 200, defects=[name])
        changed = np.abs(np.asarray(flawed, int) - np.asarray(sound)).max(axis=2) > 2
        outlined = coco_mask.decode(coco_mask.frPyObjects(instance.shape, 200, 320))[..., 0].astype(bool)
        rows, columns = np.nonzero(changed)
        x, y, width, height = instance.box
        assert CLASSES[instance.category] == name
        assert not (changed & ~binary_dilation(outlined, iterations=2)).any()
        assert changed[outlined].mean() > 0.6
        assert instance.area == pytest.approx(outlined.sum(), rel=0.06)
        reach = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        assert reach == pytest.approx((x, y, x + width, y + height), abs=3)


def test_a_third_are_sound_and_some_spots_touch_the_border():
    labels = [weave(seed, 128, 96)[1] for seed in range(300)]
    boxes = {name: [item.box for some in labels for item in some if CLASSES[item.category] == name] for name in CLASSES}
    assert 0.25 < np.mean([not some for some in labels]) < 0.42
    assert {(y, height) for _, y, _, height in boxes["broken warp"]} == {(0, 96)}
    assert {(x, width) for x, _, width, _ in boxes["broken weft"]} == {(0, 128)}
    for name in ("hole", "stain"):
        gaps = np.array([min(x, y, 128 - x - width, 96 - y - height) for x, y, width, height in boxes[name]])
        assert gaps.min() == 0
        assert 0.1 < np.mean(gaps == 0) < 0.45


def test_the_far_corner_loses_the_stated_share_of_the_light():
    even, uneven = (np.asarray(weave(3, 320, 200, defects=[], unevenness=share)[0], float) for share in (0, 0.4))
    kept = uneven.reshape(25, 8, 40, 8, 3).sum(axis=(1, 3, 4)) / even.reshape(25, 8, 40, 8, 3).sum(axis=(1, 3, 4))
    assert (kept.min(), kept.max()) == pytest.approx((0.6, 1), abs=0.06)


def test_the_smallest_fabric_takes_every_defect_and_a_smaller_one_is_refused():
    for seed in range(30):
        assert [defect.area > 0 for defect in weave(seed, 32, 32, defects=CLASSES)[1]] == [True] * 4
    with pytest.raises(ValueError, match="at least 32 pixels"):
        weave(0, 31, 100)


@pytest.mark.parametrize("task", ["box", "mask"])
def test_a_written_dataset_reads_cleanly_and_its_labels_score_one(tmp_path, task):
    write_dataset(tmp_path, 5, {"train": 4, "test": 12}, 160, 96)
    coco = json.loads((tmp_path / "test/_annotations.coco.json").read_text())
    truth = load_truth(tmp_path, task)
    assert [(category["id"], category["name"]) for category in coco["categories"]] == list(enumerate(CLASSES, 1))
    assert len({file.read_bytes() for file in tmp_path.glob("*/*.jpg")}) == 16
    with Image.open(tmp_path / "test" / coco["images"][0]["file_name"]) as image:
        assert image.size == (160, 96)
    assert truth.warnings == []
    assert score(truth, [annotation | {"score": 1} for annotation in coco["annotations"]], 0).metrics[
        "ap"
    ] == pytest.approx(1)
