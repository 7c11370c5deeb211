import csv
import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed
from PIL import Image

from flawboard_eval.datasets.model import Category, Subset
from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.refusals import Refused
from flawboard_eval.synthetic import fabric
from flawboard_workers.baselines.exporting.archive import ENTRY_MODULE, sources_of
from flawboard_workers.baselines.offline import read_folder, run
from flawboard_workers.baselines.protocol import Target
from flawboard_workers.sandbox import ModelImage
from tests.datasets import save
from tests.workers.adapters.predictions import best_overlaps, pictures_of, results_of, table_of
from tests.workers.baselines.shallow import SHRINK
from tests.workers.baselines.tiny import TINY, write_dataset
from tests.workers.sandbox import entries

pytestmark = entries.needs_sandbox

QUICK = ("unet-18",)
FURTHER = {
    "unet-18": {"thermofreq": 1, "epochs": 1},
    "faster-rcnn": {"tiles": True, "size": 48},
}


def predict_and_export(data, name, settings, folder):
    """The dataset, the predictions of the model that was trained, and those of its entry in the sandbox."""
    folder.mkdir()
    local = read_folder(data, 0)
    own, entry = run(local.order(name, settings, 0, "cpu", export=True), folder).files
    images = [ModelImage(sample) for sample in local.predicted.samples]
    (folder / "sandbox").mkdir()
    entries.run(folder / "sandbox", folder / entry, RECIPES[name].task, images, subsets=local.predicted.subsets)
    return local, folder / own, folder / "sandbox" / "predictions.zip"


def assert_same_detections(own, exported, samples):
    expected, found = results_of(own, samples), results_of(exported, samples)
    overlaps = best_overlaps(expected, found, score_tolerance=1e-3)
    assert len(found) == pytest.approx(len(expected), rel=0.1)
    assert (overlaps > 0.9).mean() >= 0.9  # A barely trained model has near ties, which rounding may turn round.


def assert_same_anomalies(own, exported, samples):
    with zipfile.ZipFile(own) as archive:
        rows = csv.DictReader(archive.read("predictions.csv").decode().splitlines())
    scores = {row["image"]: float(row["score"]) for row in rows}
    assert {row["image"]: row["score"] for row in table_of(exported)} == pytest.approx(scores, rel=1e-3, abs=1e-5)
    expected, found = pictures_of(own), pictures_of(exported)
    assert found.keys() == expected.keys() != set()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=2e-3, atol=2e-3 * np.abs(values).max())


def assert_same_label_maps(own, exported, samples):
    expected, found = pictures_of(own), pictures_of(exported)
    assert found.keys() == expected.keys() != set()
    assert min((found[name] == labels).mean() for name, labels in expected.items()) > 0.995


SAME = {
    "box": assert_same_detections,
    "mask": assert_same_detections,
    "anomaly": assert_same_anomalies,
    "semantic": assert_same_label_maps,
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in QUICK else pytest.mark.slow)
        for name, recipe in RECIPES.items()
        if recipe.exports and recipe.needs_torch
    ],
)
def test_an_exported_entry_predicts_what_the_trained_model_does(name, torch, tmp_path, monkeypatch):
    task = RECIPES[name].task
    if name in SHRINK:
        SHRINK[name](monkeypatch, tmp_path)
    settings = TINY[name] | FURTHER.get(name, {})
    local, own, exported = predict_and_export(write_dataset(tmp_path / "data", task), name, settings, tmp_path / "run")
    SAME[task](own, exported, local.predicted.samples)


def test_the_texture_detectors_entry_finds_the_same_streaks_in_16_bit_images(tmp_path):
    fabric.write_dataset(tmp_path / "data", 11, {"train": 12, "test": 12}, width=256, height=128)
    for path in (tmp_path / "data").rglob("*.*g"):
        twelve_bits = np.asarray(Image.open(path).convert("L")).astype(np.uint16) * 16
        Image.fromarray(twelve_bits).save(path, "PNG")

    settings = {"tuning": False, "alpha": 3.5}  # Tuned on so few images, it would find only one streak.
    local, own, exported = predict_and_export(tmp_path / "data", "texture-adaptive", settings, tmp_path / "run")

    expected, found = (results_of(path, local.predicted.samples) for path in (own, exported))
    assert len(found) == len(expected) >= 3
    assert best_overlaps(expected, found, score_tolerance=1e-3).min() > 0.98


def model_order(folder, subsets):
    """For a model track: no image to predict on."""
    order = read_folder(write_dataset(folder, "box"), 0).order("texture-adaptive", {"warp_class": "stain"}, 0, "cpu")
    return changed(order, targets=[Target(subsets, [], as_model=True)])


def test_a_run_for_a_model_track_ends_in_an_entry_with_that_tracks_classes(tmp_path):
    other = Subset("other", [Category(4, "Stain"), Category(7, "HOLE")])

    result = run(model_order(tmp_path / "data", [other]), tmp_path / "run")

    assert (result.files, result.milliseconds) == (["model.zip"], None)
    with zipfile.ZipFile(tmp_path / "run" / "model.zip") as archive:
        assert json.loads(archive.read("models.json"))["other"]["classes"] == ["HOLE", "Stain"]


def test_a_recipe_that_cannot_export_is_refused_before_it_trains(tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "texture-adaptive", replace(RECIPES["texture-adaptive"], exports=False))
    with pytest.raises(Refused, match="cannot export its trained model"):
        run(model_order(tmp_path / "data", [entries.SUBSET]), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_code_that_entries_carry_needs_neither_torch_nor_an_installed_flawboard(tmp_path):
    family = "flawboard_workers.baselines"
    modules = [ENTRY_MODULE, f"{family}.detection.predictors"]
    modules += [f"{family}.{name}.predictor" for name in ("anomaly", "semantic", "texture")]
    for path, source in sources_of(set(modules)).items():
        save(tmp_path / path, source)
    program = f"import sys; sys.modules['torch'] = None; import {', '.join(modules)}"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
