"""Real exports, uploaded as they are, against their libraries' own predictions. `-s` shows the figures.

TEST_TRAINED_MODELS may name a folder that keeps the trained YOLO weights from one run to the next.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools import mask as coco_masks

from flawboard.transfers import as_file
from flawboard_eval.progress import silent
from flawboard_eval.scoring.evaluation import load_truth, score
from flawboard_workers.sandbox import ModelImage
from tests.datasets import annotation, coco, save
from tests.workers.adapters import trained
from tests.workers.adapters.predictions import best_overlaps, pictures_of, results_of, table_of
from tests.workers.baselines.shallow import SHRINK
from tests.workers.sandbox.entries import needs_sandbox, run

pytestmark = [pytest.mark.slow, needs_sandbox]

TOLERANCE = 0.005
SIDE = trained.SIDE
TILE_CLASSES = [{"id": number, "name": name} for number, name in enumerate(trained.TILE_DEFECTS, 1)]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    pytest.importorskip("torch", reason="The `baselines` extra is not installed.")
    return Path(os.environ.get("TEST_TRAINED_MODELS") or tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def library(models):
    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

    return ultralytics()


@pytest.fixture(scope="module")
def fabric(real_data, tmp_path_factory):
    return trained.write_fabric(real_data, tmp_path_factory.mktemp("fabric"))


@pytest.fixture(scope="module")
def tiles(real_data, tmp_path_factory):
    return trained.write_tiles(real_data, tmp_path_factory.mktemp("tiles"))


def photo_of(sample):
    return str(sample.files["visible"].location)


def run_on(truth, entry, folder):
    images = [ModelImage(sample) for sample in truth.dataset.samples]
    run(folder, Path(entry), truth.task.name, images, subsets=truth.dataset.subsets)
    return folder / "predictions.zip"


def assert_same_scores(truth, own, entry, metrics, least):
    expected, found = (score(truth, predictions, resamples=0).metrics for predictions in (own, entry))
    print("", *(f"{key}: library {expected[key]:.4f}, entry {found[key]:.4f}" for key in metrics), sep="\n")
    assert min(expected[key] for key in metrics) > least
    assert [found[key] for key in metrics] == pytest.approx([expected[key] for key in metrics], abs=TOLERANCE)


def own_results(model, truth, **options):
    ids = {category.name: category.id for category in truth.dataset.subsets[0].classes}
    results = []
    for sample in truth.dataset.samples:
        (output,) = model.predict(photo_of(sample), conf=0.001, retina_masks=True, **options)
        for row, (left, top, right, bottom, sure, number) in enumerate(output.boxes.data.tolist()):
            result = {"file_name": sample.name, "category_id": ids[output.names[int(number)]], "score": sure}
            if truth.task.name == "mask":
                shape = coco_masks.encode(np.asfortranarray(output.masks.data[row].numpy(), np.uint8))
                results.append(result | {"segmentation": shape | {"counts": shape["counts"].decode()}})
            else:
                results.append(result | {"bbox": [left, top, max(right - left, 0), max(bottom - top, 0)]})
    return results


def assert_same_results(own, entry, truth, score_tolerance=0.05):
    """In both directions, so that nothing is missing and nothing is added."""
    found = results_of(entry, truth.dataset.samples)
    overlaps = np.concatenate([best_overlaps(own, found, score_tolerance), best_overlaps(found, own, score_tolerance)])
    agreeing = (overlaps > 0.9).mean()
    print(f"{len(own)} and {len(found)} results; median IoU {np.median(overlaps):.4f}; {agreeing:.1%} above 0.9")
    assert np.median(overlaps) > 0.98
    assert agreeing > 0.9


EXPORTS = {
    "plain": {},
    "built-in NMS": {"nms": True},
    "dynamic": {"dynamic": True},
    "rectangular": {"imgsz": (SIDE, SIDE + 32)},
    "half precision": {"quantize": 16},
}


@pytest.mark.parametrize("form", EXPORTS)
@pytest.mark.parametrize("task", ["box", "mask"])
def test_a_trained_yolo_scores_as_in_ultralytics(task, form, fabric, tiles, models, tmp_path):
    data, train = (fabric, trained.yolo_detector) if task == "box" else (tiles, trained.yolo_segmenter)
    model = train(data, models)
    truth = load_truth(data, task)
    options = EXPORTS[form]

    entry = run_on(truth, model.export(format="onnx", **options), tmp_path)

    own = own_results(model, truth, imgsz=options.get("imgsz", SIDE), rect="dynamic" in options)
    assert_same_scores(truth, own, entry, ("vision", "ap"), least=0.1)
    assert_same_results(own, entry, truth)


def halvable(tiles, folder):
    """Photos of 256 × 128, which any library resizes to the same bytes. An untrained network's scores nearly tie."""
    document = coco(dict(enumerate(("0.png", "1.png", "2.png"))), [annotation(0, 1, (9, 9, 9, 9))], TILE_CLASSES)
    for image, photo in zip(document["images"], sorted(tiles.rglob("*.png")), strict=False):
        save(folder / "test" / image["file_name"], np.asarray(Image.open(photo).resize((256, 128))))
        image.update(width=256, height=128)
    save(folder / "test" / "_annotations.coco.json", document)
    return folder


def untrained(library, kind, description, data, names, side=SIDE):
    import torch

    torch.manual_seed(0)
    published = library.nn.tasks.yaml_model_load(description)
    Path(description).write_text(yaml.safe_dump(published | {"nc": len(names)}))
    model = kind(description)
    model.model.names = dict(enumerate(names))
    return trained.settled(model, sorted(data.rglob("*.png"))[:8], side)


@pytest.mark.parametrize(
    ("description", "task", "options"),
    [
        ("yolo26n.yaml", "box", {"nms": False}),
        ("yolo26n-seg.yaml", "mask", {"nms": False}),
        ("rtdetr-l.yaml", "box", {}),
    ],
)
def test_heads_without_nms_find_what_ultralytics_does(
    description, task, options, library, tiles, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    is_detr = description.startswith("rtdetr")
    if is_detr:
        SHRINK["rt-detr-l"](monkeypatch, tmp_path)
    kind = library.RTDETR if is_detr else library.YOLO
    model = untrained(library, kind, description, tiles, ["Uneven", "Fray"], 128)
    truth = load_truth(halvable(tiles, tmp_path / "data"), task)

    exported = model.export(format="onnx", imgsz=128, max_det=10, **options)

    own = own_results(kind(exported), truth)
    assert_same_results(own, run_on(truth, exported, tmp_path), truth, score_tolerance=1e-4)


def test_a_classifier_gives_ultralytics_probabilities(library, tiles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = untrained(library, library.YOLO, "yolo11n-cls.yaml", tiles, ["Uneven", "OK", "Fray"])
    model.model.model[-1].linear.weight.data *= 30
    truth = load_truth(tiles, "classification")

    rows = table_of(run_on(truth, model.export(format="onnx", imgsz=SIDE), tmp_path))

    found = {row["image"]: [row["prob_Uneven"], row["prob_good"], row["prob_Fray"]] for row in rows}
    samples = truth.dataset.samples
    own = np.array([model.predict(photo_of(sample), imgsz=SIDE)[0].probs.data.numpy() for sample in samples])
    assert own.std(axis=0).min() > 0.01
    np.testing.assert_allclose([found[sample.name] for sample in samples], own, atol=1e-4)


def test_a_semantic_model_gives_ultralytics_label_maps(library, tiles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = untrained(library, library.YOLO, "yolo26n-sem.yaml", tiles, ["background", *trained.TILE_DEFECTS], 256)
    model.model.model[-1].classifier[-1].bias.data.zero_()
    truth = load_truth(tiles, "semantic")

    found = pictures_of(run_on(truth, model.export(format="onnx", imgsz=256), tmp_path))

    samples = truth.dataset.samples
    outputs = [model.predict(photo_of(sample), imgsz=256, rect=False)[0] for sample in samples]
    own = np.concatenate([output.semantic_mask.data.numpy().ravel() for output in outputs])
    differing = (np.concatenate([found[f"{sample.name}.png"].ravel() for sample in samples]) != own).mean()
    minority = 1 - np.bincount(own).max() / own.size
    print(f"{differing:.2%} of the pixels differ, and {minority:.2%} are not of the library's commonest class")
    assert differing < minority / 4  # The file holds labels and no scores, so its outlines are coarser.


@pytest.mark.parametrize("input_size", [None, (SIDE, SIDE)])
def test_a_trained_padim_scores_as_in_anomalib(input_size, real_data, models, tmp_path):
    from torch.nn.functional import interpolate

    data = trained.write_good_and_bad_tiles(real_data, tmp_path / "data")
    engine, model = trained.padim(data, tmp_path)
    truth = load_truth(data, "anomaly")
    exported = engine.export(model, "onnx", export_root=tmp_path, input_size=input_size)

    with as_file(exported, silent) as uploaded:
        entry = run_on(truth, uploaded, tmp_path)

    def own_predictions():
        batches = {batch.image_path[0]: batch for batch in engine.predict(model, data_path=data / "test")}
        scores, maps = {}, {}
        for sample in truth.dataset.samples:
            batch = batches[photo_of(sample)]
            scores[sample.name] = batch.pred_score.item()
            native = interpolate(batch.anomaly_map[None], (sample.height, sample.width), mode="bilinear")
            maps[sample.name] = native[0, 0].numpy()
        return {"scores": scores, "maps": maps}

    clamped = own_predictions()
    model.post_processor.enable_normalization = False
    assert_same_scores(truth, own_predictions(), entry, ("image_auroc", "pixel_auroc", "aupro30"), least=0.3)
    found = pictures_of(entry)
    worst = max(np.abs(found[f"{name}.tiff"].clip(0, 1) - values).mean() for name, values in clamped["maps"].items())
    print(f"The maps' greatest mean difference is {worst:.5f}")
    assert worst < 0.001
    assert_same_scores(truth, clamped, entry, ("image_auroc", "pixel_auroc"), least=0.6)


def test_a_trained_unet_works_through_model_yaml(torch, tiles, tmp_path):
    network = trained.unet(tiles)
    truth = load_truth(tiles, "semantic")
    (tmp_path / "entry").mkdir()
    torch.onnx.export(
        network, (torch.zeros(1, 3, 64, SIDE),), tmp_path / "entry" / "unet.onnx", output_names=["logits"]
    )
    description = {
        "input": {"width": SIDE, "height": 64, "mean": trained.MEAN, "std": trained.STD},
        "outputs": {"class_maps": "logits"},
        "classes": ["background", *trained.TILE_DEFECTS],
    }
    (tmp_path / "entry" / "model.yaml").write_text(yaml.safe_dump(description))

    entry = run_on(truth, shutil.make_archive(tmp_path / "model", "zip", tmp_path / "entry"), tmp_path)

    own = {}
    for sample in truth.dataset.samples:
        logits = network(trained.unet_input(photo_of(sample)))
        native = torch.nn.functional.interpolate(logits, (sample.height, sample.width), mode="bilinear")
        own[sample.name] = native[0].argmax(dim=0).numpy().astype(np.uint8)
    assert_same_scores(truth, own, entry, ("miou",), least=0.5)
    found = pictures_of(entry)
    assert min((found[f"{name}.png"] == labels).mean() for name, labels in own.items()) > 0.9999
