import json
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from PIL import Image

from flawboard_eval.datasets.model import Category, Instance, Labels, Subset
from flawboard_eval.recipes.texture import TextureSettings
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.evaluation import Truth, score
from flawboard_eval.scoring.task import TASKS
from flawboard_eval.synthetic.fabric import write_dataset
from flawboard_workers.baselines.offline import read_folder, run
from flawboard_workers.baselines.protocol import CONFIG_FILE, EVENTS_FILE, Item
from flawboard_workers.baselines.texture.classes import classes_for
from flawboard_workers.baselines.texture.detector import Detector, Direction
from flawboard_workers.baselines.texture.recipe import detector_from, tuning_sample

SUBSET = Subset("", [Category(4, "bar"), Category(5, "shade"), Category(6, "end"), Category(9, "knot")])


def item(*instances):
    return Item("", "a.png", None, 400, 100, "a.png", labels=Labels(list(instances)))


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fabric")
    write_dataset(folder, 11, {"train": 40, "val": 10, "test": 50})
    return read_folder(folder, 0)


def predictions(order, folder):
    return json.loads((folder / run(order, folder).files[0]).read_text())


def test_the_declared_defaults_are_the_librarys():
    assert detector_from(TextureSettings()) == Detector()


def test_streaks_go_to_the_classes_shaped_like_them_unless_one_is_named():
    boxes = [(0, 40, 380, 6), (0, 0, 400, 100), (90, 5, 8, 80), (10, 10, 9, 9)]
    items = [item(*(Instance(category, box) for category, box in enumerate(boxes)))] * 3
    assert [classes_for(direction, SUBSET, items, "") for direction in Direction] == [[2], [0]]
    assert classes_for(Direction.WARP, SUBSET, items, "knot") == [3]
    with pytest.raises(Refused, match=r"weft_class is “pick”, which is not a class.*bar"):
        classes_for(Direction.WEFT, SUBSET, items, "pick")


def test_the_tuning_sample_holds_rare_streaks():
    warp, weft = item(Instance(2, (9, 0, 5, 100))), item(Instance(0, (0, 9, 400, 5)))
    assert tuning_sample([*[item()] * 200, weft, warp], [2, 0], 4, seed=0) == [warp, weft, item(), item()]


def test_an_order_is_carried_out_without_torch_and_finds_both_kinds_of_streak(fabric, tmp_path):
    (tmp_path / CONFIG_FILE).write_bytes(msgspec.msgpack.encode(fabric.order("texture-adaptive", {}, 0, "cpu")))
    without_torch = (
        "import runpy, sys; sys.modules['torch'] = None; runpy.run_module(sys.argv.pop(1), None, '__main__')"
    )
    subprocess.run([sys.executable, "-c", without_torch, "flawboard_workers.baselines", tmp_path], check=True)
    truth = Truth(fabric.predicted, TASKS["box"], TASKS["box"].options({"iou_thresholds": [0.5]}))
    report = score(truth, tmp_path / "predictions.json", 0)
    found = {row.name: row.figures["ap"] for row in report.classes}
    assert (report.counts["hole"], report.counts["stain"]) == (0, 0)
    assert min(found["broken warp"], found["broken weft"]) > 0.4
    events = [json.loads(line) for line in (tmp_path / EVENTS_FILE).read_text().splitlines()]
    assert {event["stage"] for event in events if "loss" in event} == {"Tuning warp", "Tuning weft"}


def streak_ap(local, folder, **settings):
    outcome = run(local.order("texture-adaptive", settings, 0, "cpu"), folder)
    truth = Truth(local.predicted, TASKS["box"], TASKS["box"].options({"iou_thresholds": [0.05]}))
    return score(truth, folder / outcome.files[0], 0).metrics["ap"]


def test_a_tuned_alpha_is_kept_only_where_it_raises_ap_on_other_images(fabric, tmp_path):
    assert streak_ap(fabric, tmp_path) >= streak_ap(fabric, tmp_path, tuning=False)
    assert streak_ap(fabric, tmp_path, alpha=15) > streak_ap(fabric, tmp_path, alpha=15, tuning=False) + 0.1


def write_five_kinds(folder):
    """Synthetic cloth, each frame with one streak: three kinds along the warp and two along the weft."""
    kinds = [(0, 4, -30), (0, 4, 30), (0, 14, -30), (1, 4, -30), (1, 4, 30)]  # Direction, width, grey levels.
    random = np.random.default_rng(0)
    for split, count in (("train", 40), ("test", 20)):
        (folder / "images" / split).mkdir(parents=True)
        (folder / "labels" / split).mkdir(parents=True)
        for number in range(count):
            direction, width, change = kinds[number % 5]
            pixels = random.normal(120, 8, (200, 200))
            left = random.integers(40, 150)
            pixels[:, left : left + width] += change
            box = np.array([[left + width / 2, 100], [width, 200]]) / 200
            if direction:
                pixels, box = pixels.T, box[:, ::-1]
            Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / split / f"{split}{number}.png")
            line = " ".join(map(str, [number % 5, *box.ravel()]))
            (folder / "labels" / split / f"{split}{number}.txt").write_text(line)
    (folder / "data.yaml").write_text("train: images/train\ntest: images/test\nnames: [a, b, c, d, e]")
    return read_folder(folder, 0)


def test_it_tells_five_classes_apart_where_one_for_each_direction_would_reach_two_fifths(tmp_path):
    local = write_five_kinds(tmp_path / "data")
    assert streak_ap(local, tmp_path / "run") > 0.9
    assert streak_ap(local, tmp_path / "run", warp_class="a", weft_class="d") <= 0.4


def test_one_class_can_hold_both_directions(fabric, tmp_path):
    order = fabric.order("texture-adaptive", {"weft_class": "broken warp"}, 0, "cpu")
    kinds = {(row["category_id"], row["bbox"][2] > row["bbox"][3]) for row in predictions(order, tmp_path)}
    assert kinds == {(3, False), (3, True)}


@pytest.mark.parametrize("images", [0, 10])
def test_with_no_streaks_to_learn_from_it_predicts_untuned(fabric, tmp_path, images):
    order = fabric.order("texture-adaptive", {}, 0, "cpu")
    sound = [msgspec.structs.replace(image, labels=Labels()) for image in order.train[:images]]
    found = predictions(msgspec.structs.replace(order, train=sound, val=[]), tmp_path)
    untuned = predictions(fabric.order("texture-adaptive", {"tuning": False}, 0, "cpu"), tmp_path)
    assert found
    assert found == [row | {"category_id": 1} for row in untuned]
