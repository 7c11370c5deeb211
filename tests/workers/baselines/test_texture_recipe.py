import json
import subprocess
import sys

import msgspec
import pytest

from flawboard_eval.datasets.model import Category, Instance, Labels, Subset
from flawboard_eval.recipes.texture import TextureSettings
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.evaluation import Truth, score
from flawboard_eval.scoring.task import TASKS
from flawboard_eval.synthetic.fabric import write_dataset
from flawboard_workers.baselines.offline import read_folder, run
from flawboard_workers.baselines.protocol import CONFIG_FILE, EVENTS_FILE, Item
from flawboard_workers.baselines.texture.classes import class_for
from flawboard_workers.baselines.texture.detector import Detector, Direction
from flawboard_workers.baselines.texture.recipe import detector_from, tuning_sample

SUBSET = Subset("", [Category(4, "bar"), Category(5, "shade"), Category(6, "end"), Category(9, "knot")])


def item(*instances):
    return Item("", "a.png", None, 400, 100, "a.png", labels=Labels(list(instances)))


@pytest.fixture(scope="module")
def fabric(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fabric")
    write_dataset(folder, 11, {"train": 40, "test": 50})
    return read_folder(folder, 0)


def predictions(order, folder):
    return json.loads((folder / run(order, folder).files[0]).read_text())


def test_the_declared_defaults_are_the_librarys():
    assert detector_from(TextureSettings()) == Detector()


def test_streaks_go_to_the_classes_shaped_like_them_unless_one_is_named():
    boxes = [(0, 40, 380, 6), (0, 0, 400, 100), (90, 5, 8, 80), (10, 10, 9, 9)]
    items = [item(*(Instance(category, box) for category, box in enumerate(boxes)))]
    assert [class_for(direction, SUBSET, items, "") for direction in Direction] == [2, 0]
    assert class_for(Direction.WARP, SUBSET, items, "knot") == 3
    with pytest.raises(Refused, match=r"weft_class is “pick”, which is not a class.*bar"):
        class_for(Direction.WEFT, SUBSET, items, "pick")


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


def test_tuning_cuts_the_number_of_boxes(fabric, tmp_path):
    tuned, untuned = (fabric.order("texture-adaptive", {"tuning": on}, 0, "cpu") for on in (True, False))
    assert 0 < len(predictions(tuned, tmp_path)) < len(predictions(untuned, tmp_path)) / 2


def test_one_class_can_hold_both_directions(fabric, tmp_path):
    order = fabric.order("texture-adaptive", {"weft_class": "broken warp"}, 0, "cpu")
    kinds = {(row["category_id"], row["bbox"][2] > row["bbox"][3]) for row in predictions(order, tmp_path)}
    assert kinds == {(3, False), (3, True)}


@pytest.mark.parametrize("images", [0, 10])
def test_with_no_streaks_to_learn_from_it_predicts_untuned(fabric, tmp_path, images):
    order = fabric.order("texture-adaptive", {}, 0, "cpu")
    sound = [msgspec.structs.replace(image, labels=Labels()) for image in order.train[:images]]
    found = predictions(msgspec.structs.replace(order, train=sound), tmp_path)
    untuned = predictions(fabric.order("texture-adaptive", {"tuning": False}, 0, "cpu"), tmp_path)
    assert found
    assert found == [row | {"category_id": 1} for row in untuned]
