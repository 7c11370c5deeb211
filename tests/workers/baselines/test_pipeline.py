"""The pipeline, with a recipe whose predictions are known."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace as changed
from PIL import Image

from flawboard_eval.datasets.label_geometry import regions
from flawboard_eval.datasets.model import Category, Subset
from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_eval.recipes.settings import TrainShareSettings
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.evaluation import load_truth, score
from flawboard_workers.baselines import prediction_files
from flawboard_workers.baselines.data.images import modalities, visible
from flawboard_workers.baselines.interface import Anomaly, Detection, Trained
from flawboard_workers.baselines.offline import read_folder, run
from flawboard_workers.baselines.pipeline import share_of
from flawboard_workers.baselines.protocol import (
    CONFIG_FILE,
    REFUSAL_FILE,
    RESULT_FILE,
    RunResult,
    Target,
)
from tests.workers.baselines.tiny import order_from_folder, write_dataset


def label_map(item):
    grey = np.asarray(visible(item), float).mean(axis=2)
    return ((grey < 83) + 2 * (grey > 173)).astype(np.uint8)


def boxes(item):
    labels = label_map(item)
    found = ((value - 1, *region) for value in (1, 2) for region in regions(labels == value))
    return [Detection(category, 0.9, (left, top, *patch.shape[::-1])) for category, patch, top, left in found]


def anomaly(item):
    values = (label_map(item) > 0).astype(np.float32)
    return Anomaly(float(values.sum()), values)


MODELS = {
    "box": (boxes, prediction_files.coco_results),
    "semantic": (label_map, prediction_files.label_maps),
    "anomaly": (anomaly, prediction_files.anomaly_scores_and_maps),
}


class Thresholding:
    """Stands where a recipe's function would, and records what it is given."""

    def __init__(self, monkeypatch, task):
        self.trainings, self.crash_on = [], None
        self.predict, self.writer = MODELS[task]
        monkeypatch.setattr(Thresholding, "current", self, raising=False)
        recipe = Recipe(
            name="threshold",
            label="",
            task=task,
            summary="",
            trainer=f"{__name__}:Thresholding.current",
            defaults=TrainShareSettings(),
            needs_torch=False,
        )
        monkeypatch.setitem(RECIPES, recipe.name, recipe)

    def __call__(self, training):
        if training.subset.name == self.crash_on:
            raise MemoryError
        self.trainings.append(training)
        return Trained(self.predict, self.writer, 2, "scratch", ("numpy",))


@pytest.mark.parametrize(("task", "metric"), [("box", "ap"), ("semantic", "miou"), ("anomaly", "pixel_auroc")])
def test_each_subset_gets_its_own_model_and_the_file_scores(task, metric, tmp_path, monkeypatch):
    recipe = Thresholding(monkeypatch, task)
    for seed, name in enumerate(("cable", "lens")):
        write_dataset(tmp_path / "data" / name, task, seed)
    outcome = run(order_from_folder(tmp_path / "data", "threshold", {}, 0, "cpu"), tmp_path / "run")
    assert [{item.subset for item in training.train + training.val} for training in recipe.trainings] == [
        {"cable"},
        {"lens"},
    ]
    assert score(load_truth(tmp_path / "data", task), tmp_path / "run" / outcome.files[0], 0).metrics[metric] == 1
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == [
        "events.jsonl",
        RESULT_FILE,
        "predictions.zip",
    ]


@pytest.mark.parametrize(("seed", "trained"), [(0, ["cable", "lens"]), (1, ["cable", "cable", "lens"])])
def test_a_finished_subset_is_not_trained_again_unless_the_order_changed(seed, trained, tmp_path, monkeypatch):
    recipe = Thresholding(monkeypatch, "box")
    for number, name in enumerate(("cable", "lens")):
        write_dataset(tmp_path / "data" / name, "box", number)
    order, recipe.crash_on = order_from_folder(tmp_path / "data", "threshold", {}, 0, "cpu"), "lens"
    with pytest.raises(MemoryError):
        run(order, tmp_path / "run")
    recipe.crash_on = None
    outcome = run(changed(order, seed=seed), tmp_path / "run")
    assert [training.subset.name for training in recipe.trainings] == trained
    assert score(load_truth(tmp_path / "data", "box"), tmp_path / "run" / outcome.files[0], 0).metrics["ap"] == 1


def with_second_target(order):
    """Another product, which knows stains under another id and no holes."""
    subset = Subset("other", [Category(4, "knot"), Category(7, "scratch"), Category(9, "stain")])
    items = [changed(item, subset="other") for item in order.targets[0].items]
    return changed(order, targets=[*order.targets, Target([subset], items)])


def test_a_second_target_gets_its_own_class_ids(tmp_path, monkeypatch):
    recipe = Thresholding(monkeypatch, "box")
    order = order_from_folder(write_dataset(tmp_path / "data", "box"), "threshold", {}, 0, "cpu")
    outcome = run(with_second_target(order), tmp_path / "run")
    ids = [[row["category_id"] for row in json.loads((tmp_path / "run" / file).read_text())] for file in outcome.files]
    assert ids == [[2, 1, 2, 1], [9, 4, 9, 4]]
    assert len(recipe.trainings) == 1


def test_a_second_target_gets_its_own_label_values(tmp_path, monkeypatch):
    Thresholding(monkeypatch, "semantic")
    order = order_from_folder(write_dataset(tmp_path / "data", "semantic"), "threshold", {}, 0, "cpu")
    with zipfile.ZipFile(tmp_path / "run" / run(with_second_target(order), tmp_path / "run").files[1]) as archive:
        values = [np.unique(Image.open(archive.open(name))).tolist() for name in archive.namelist()]
    assert values == [[0, 1], [0, 3], [0, 1], [0, 3]]


def test_anomaly_recipes_are_given_no_defective_training_image(tmp_path, monkeypatch):
    recipe = Thresholding(monkeypatch, "anomaly")
    order = order_from_folder(write_dataset(tmp_path / "data", "anomaly"), "threshold", {}, 0, "cpu")
    run(changed(order, train=order.train + order.val), tmp_path / "run")
    assert [item.labels.defective for item in recipe.trainings[0].train] == [False] * 5


def test_the_time_for_an_image_leaves_out_setting_the_model_up(tmp_path, monkeypatch):
    recipe, calls = Thresholding(monkeypatch, "box"), []
    recipe.predict = lambda item: calls.append(0.25 if calls else 60) or boxes(item)
    monkeypatch.setattr("flawboard_workers.baselines.pipeline.time", SimpleNamespace(monotonic=lambda: sum(calls)))
    order = order_from_folder(write_dataset(tmp_path / "data", "box"), "threshold", {}, 0, "cpu")
    assert run(order, tmp_path / "run").milliseconds == 250


def test_larger_shares_hold_the_smaller_and_follow_the_seed():
    small, large, other = (share_of(list(range(40)), *given) for given in ((0.25, 0), (0.5, 0), (0.25, 1)))
    assert (len(small), len(large)) == (10, 20)
    assert set(small) < set(large)
    assert small != other


@pytest.mark.parametrize(("split", "validating"), [(None, 2), ("val", 0)])
def test_no_label_of_the_predicted_split_is_handed_over(split, validating, tmp_path):
    order = order_from_folder(write_dataset(tmp_path, "box"), "yolo12n", {}, 0, "cpu", split)
    (target,) = order.targets
    assert {item.labels for item in target.items} == {None}
    assert {item.visible for item in target.items}.isdisjoint(item.visible for item in order.train + order.val)
    assert (len(order.train), len(order.val)) == (4, validating)


def test_a_dataset_without_a_test_split_is_split_by_the_seed(tmp_path):
    write_dataset(tmp_path, "anomaly", counts={"train": 20})
    first, again, other = (
        {sample.name for sample in read_folder(tmp_path, seed).predicted.samples} for seed in (0, 0, 1)
    )
    assert len(first) == 6
    assert first == again != other


def test_the_training_split_cannot_be_predicted_on(tmp_path):
    with pytest.raises(Refused, match="cannot be scored on it"):
        read_folder(write_dataset(tmp_path, "box"), 0, "train")


def test_sixteen_bit_thermal_frames_keep_their_values(tmp_path):
    item = order_from_folder(write_dataset(tmp_path, "semantic"), "unet-18", {}, 0, "cpu").train[0]
    Image.fromarray(np.array([[7000, 7001]], np.uint16)).save(item.thermal)
    assert modalities(item)[1].tolist() == [[7000, 7001]]


def test_a_missing_library_is_a_refusal_that_names_the_cure(tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "yolo12n", replace(RECIPES["yolo12n"], trainer="not_installed:train"))
    with pytest.raises(Refused, match="Install the `baselines` extra"):
        run(order_from_folder(write_dataset(tmp_path / "data", "box"), "yolo12n", {}, 0, "cpu"), tmp_path / "run")


def in_a_process(order, folder):
    (folder / CONFIG_FILE).write_bytes(msgspec.msgpack.encode(order))
    command = [sys.executable, "-X", "importtime", "-m", "flawboard_workers.baselines", folder]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_process_carries_out_an_order_without_torch_or_django(tmp_path):
    order = order_from_folder(write_dataset(tmp_path / "data", "box"), "texture-adaptive", {}, 0, "cpu")
    process = in_a_process(order, tmp_path)
    assert process.returncode == 0
    assert msgspec.json.decode((tmp_path / RESULT_FILE).read_bytes(), type=RunResult).files == ["predictions.json"]
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert imported & {"numpy", "torch", "django"} == {"numpy"}


def test_the_process_writes_a_refusal_and_exits_with_1(tmp_path):
    order = order_from_folder(write_dataset(tmp_path / "data", "box"), "texture-adaptive", {}, 0, "cpu")
    assert in_a_process(changed(order, targets=[]), tmp_path).returncode == 1
    assert (tmp_path / REFUSAL_FILE).read_text() == "There are no images to predict on."
    assert not (tmp_path / RESULT_FILE).exists()


@pytest.mark.parametrize(("gain", "offset"), [(257, 0), (16, 0), (1, 30_000)])
def test_deep_images_share_one_scale_so_that_a_dark_one_stays_dark(tmp_path, monkeypatch, gain, offset):
    model, random = Thresholding(monkeypatch, "anomaly"), np.random.default_rng(0)
    model.predict = lambda item: Anomaly(-float(np.mean(visible(item))), np.zeros((2, 2), np.float32))
    for folder, level in {"train/good": 120, "test/good": 120, "test/dark": 110}.items():
        (tmp_path / "data" / folder).mkdir(parents=True)
        for number in range(12):
            values = random.normal(level, 5, (32, 32)).round() * gain + offset
            Image.fromarray(values.astype(np.uint16)).save(tmp_path / f"data/{folder}/{number}.png")
    local = read_folder(tmp_path / "data", 0)
    outcome = run(local.order("threshold", {}, 0, "cpu"), tmp_path / "run")
    assert score(local.truth("anomaly"), tmp_path / "run" / outcome.files[0]).metrics["image_auroc"] == 1
