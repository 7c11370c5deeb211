"""What training promises beyond getting through: resuming, choosing, weights and the thermal settings."""

import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from flawboard_eval.datasets.label_geometry import paint
from flawboard_eval.datasets.model import Instance, Labels
from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.task import TASKS
from flawboard_workers.baselines.interface import Training
from flawboard_workers.baselines.offline import run
from flawboard_workers.baselines.prediction_files import label_maps
from tests.workers.baselines.tiny import TINY, order_from_folder, write_dataset

pytestmark = pytest.mark.usefixtures("torch")


def tiny_order(tmp_path, name, **settings):
    data = write_dataset(tmp_path / "data", RECIPES[name].task)
    return order_from_folder(data, name, TINY[name] | settings, 0, "cpu")


def tiny_training(tmp_path, name, **settings):
    order = tiny_order(tmp_path, name, **settings)
    recipe = RECIPES[name]
    settings = recipe.read_settings(order.settings)
    return Training(TASKS[recipe.task], order.subsets[0], order.train, order.val, settings, 0, "cpu", tmp_path, print)


def crash_and_resume(order, folder, at, monkeypatch):
    """The outcome, and the steps or epochs that the second attempt went through."""

    def crash(event):
        if (event.stage, event.done) == ("Training", at):
            raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr("flawboard_workers.baselines.training.loop.CHECKPOINT_SECONDS", 0)
        with pytest.raises(MemoryError):
            run(order, folder, crash)
    events = []
    return run(order, folder, events.append), [event.done for event in events if event.stage == "Training"]


@pytest.mark.parametrize(("name", "at", "rest"), [("simplenet", 1, [2, 3]), ("stfpm", 1, [2, 3]), ("stfpm", 3, [])])
def test_a_resumed_run_ends_like_an_unbroken_one(name, at, rest, tmp_path, monkeypatch):
    order = tiny_order(tmp_path, name, epochs=3, maps=False)
    outcome, steps = crash_and_resume(order, tmp_path / "broken", at, monkeypatch)
    run(order, tmp_path / "whole")
    assert steps == rest
    assert (tmp_path / "broken" / outcome.files[0]).read_text() == (tmp_path / "whole" / outcome.files[0]).read_text()


@pytest.mark.parametrize(("at", "rest"), [(1, [2]), (2, [])])
def test_ultralytics_goes_on_from_its_last_epoch(at, rest, tmp_path, monkeypatch):
    order = changed(tiny_order(tmp_path, "yolo12n", epochs=2, tiles=True), val=[])
    assert crash_and_resume(order, tmp_path / "run", at, monkeypatch)[1] == rest


def test_the_best_checkpoint_on_validation_is_kept_not_the_last(tmp_path, torch):
    from flawboard_workers.baselines.training.validation import CheckpointSelector

    model = torch.nn.Linear(1, 1)

    def predict(item):
        return paint(item.labels if model.bias.item() == 2 else Labels(), item.height, item.width)

    selector = CheckpointSelector(tiny_training(tmp_path, "unet-18", epochs=3), model, predict, label_maps)
    for epoch in (1, 2, 3):
        torch.nn.init.constant_(model.bias, epoch)
        selector.after_epoch(epoch)
    selector.restore_best()
    assert (model.bias.item(), model.training) == (2, True)


def test_track_2_has_the_published_schedule():
    from flawboard_workers.baselines.detection.rcnn import track2_rate

    rates = [track2_rate(step, 12_000) for step in (0, 249, 499, 7999, 8000, 10_999, 11_000)]
    assert rates == pytest.approx([0.002, 0.5, 1, 1, 0.1, 0.1, 0.01])


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("yolo12n", "Download https://.*/yolo12n.pt into a folder"),
        ("efficientad", "efficientad_pretrained_weights.zip"),
        ("stfpm", "hf download timm/resnet18.a1_in1k --local-dir FOLDER/timm/resnet18.a1_in1k"),
        ("mmsformer", "hf download nvidia/mit-b0"),
    ],
)
def test_missing_weights_are_a_refusal_that_says_what_to_fetch(name, advice, tmp_path):
    with pytest.raises(Refused, match=advice):
        run(tiny_order(tmp_path, name, weights="pretrained", weights_folder=str(tmp_path)), tmp_path / "run")


def test_an_unreachable_hub_is_a_refusal(tmp_path, torch, monkeypatch):
    def unreachable(*_, **__):
        raise OSError("No route to host")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", unreachable)
    with pytest.raises(Refused, match=r"yolo12n.pt cannot be had: No route to host.*set weights to scratch"):
        run(tiny_order(tmp_path, "yolo12n", weights="pretrained"), tmp_path / "run")


def from_folder(tmp_path, name, **settings):
    from flawboard_workers.baselines.training.weights import Weights

    training = tiny_training(tmp_path, name, weights="pretrained", weights_folder=str(tmp_path), **settings)
    return training, Weights(training.settings)


@pytest.mark.parametrize(
    ("name", "model"), [("mask-rcnn", "maskrcnn_resnet50_fpn"), ("faster-rcnn", "fasterrcnn_resnet50_fpn_v2")]
)
def test_rcnn_takes_the_weights_of_torchvisions_own_model(name, model, tmp_path, torch):
    from torchvision import models

    from flawboard_workers.baselines.detection.rcnn import PER_CLASS, build

    published = models.get_model(model, weights=None, weights_backbone=None).state_dict()
    torch.save(published, tmp_path / models.get_model_weights(model).DEFAULT.url.rpartition("/")[2])
    training, weights = from_folder(tmp_path, name, backbone="resnet50", channels=256)
    built = build(training.settings, 3, name == "mask-rcnn", weights).state_dict()
    assert all(torch.equal(value, published[key]) for key, value in built.items() if not key.startswith(PER_CLASS))
    assert len(built["roi_heads.box_predictor.cls_score.bias"]) == 3


def test_mmsformer_starts_both_encoders_from_the_folder(tmp_path, torch):
    from transformers import SegformerConfig, SegformerForImageClassification

    from flawboard_workers.baselines.semantic.mmsformer import MMSFormer
    from flawboard_workers.baselines.semantic.processor import SemanticProcessor

    published = SegformerForImageClassification(SegformerConfig())
    published.save_pretrained(tmp_path / "nvidia" / "mit-b0")
    training, weights = from_folder(tmp_path, "mmsformer")
    model = MMSFormer("mit-b0", SemanticProcessor(training, True), weights)
    for encoder in (model.visible, model.thermal):
        torch.testing.assert_close(encoder.state_dict(), published.segformer.stages.state_dict())
    assert weights.used == "nvidia/mit-b0 (from a folder)"


def test_yolo_starts_from_the_weights_in_the_folder(tmp_path, torch):
    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics
    from flawboard_workers.baselines.detection.yolo import yolo12n

    stand_in = ultralytics().YOLO("yolo12n.yaml")
    torch.nn.init.constant_(next(stand_in.model.parameters()), 0.25)
    stand_in.save(tmp_path / "yolo12n.pt")
    assert yolo12n(from_folder(tmp_path, "yolo12n", rate=1e-8)[0]).weights == "yolo12n.pt (from a folder)"
    first = next(ultralytics().YOLO(tmp_path / "chosen.pt").model.parameters())
    assert first.unique().tolist() == [0.25]


def test_noise_at_prediction_time_changes_the_predictions_but_not_the_training(tmp_path):
    def losses_and_maps(degrees):
        events, folder = [], tmp_path / str(degrees)
        outcome = run(tiny_order(tmp_path, "unet-18", test_thermal_noise=degrees), folder, events.append)
        with zipfile.ZipFile(folder / outcome.files[0]) as archive:
            return [event.loss for event in events], [archive.read(name) for name in archive.namelist()]

    clean, noisy = losses_and_maps(0), losses_and_maps(5)
    assert clean[0] == noisy[0]
    assert clean[1] != noisy[1]


@pytest.mark.parametrize("setting", [{"thermofreq": 1}, {"thermal_noise": 0.1}, {"thermal_occlusion": True}])
def test_thermal_settings_change_only_the_thermal_frame(setting, tmp_path):
    from flawboard_workers.baselines.semantic.processor import SemanticProcessor

    def taken(**settings):
        processor = SemanticProcessor(tiny_training(tmp_path, "unet-18", **settings), False)
        return processor.augment(processor.cache_examples()[0], np.random.default_rng(0))

    plain, other = taken(), taken(**setting)
    assert np.array_equal(plain.frames.image, other.frames.image)
    assert np.array_equal(plain.labels, other.labels)
    assert not np.array_equal(plain.frames.thermal, other.frames.thermal)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [("mmsformer", {}, "Use a U-Net"), ("unet-18", {"thermofreq": 1}, "thermofreq would change nothing")],
)
def test_thermal_methods_refuse_images_without_thermal(name, settings, message, tmp_path):
    order = tiny_order(tmp_path, name, **settings)
    with pytest.raises(Refused, match=message):
        run(changed(order, train=[changed(item, thermal=None) for item in order.train]), tmp_path / "run")


def test_crm_never_hides_a_cell_in_both_modalities(torch):
    from flawboard_workers.baselines.semantic.crm import complementary_cells

    torch.manual_seed(0)
    visible, thermal = complementary_cells(60, 4)
    assert not (visible & thermal).any()
    assert set(zip(visible.sum((1, 2)).tolist(), thermal.sum((1, 2)).tolist(), strict=True)) == {(8, 0), (0, 8), (8, 8)}


def test_mmsformer_learns_only_from_unsure_pixels(torch):
    from flawboard_workers.baselines.semantic.mmsformer import hard_pixel_loss

    true = torch.tensor([0.9, 0.75, 0.5, 0.25, 0.01])
    scores = torch.stack([true, 1 - true]).log().view(1, 2, 1, 5)
    assert hard_pixel_loss(scores, torch.tensor([[[0, 0, 0, 0, 255]]])).item() == pytest.approx(np.log(8) / 2)


def test_anchors_take_the_shapes_of_the_training_boxes(torch):
    from flawboard_workers.baselines.detection.rcnn import anchor_ratios

    boxes = [(0, 0, 80, 10)] * 5 + [(0, 0, 20, 20)] * 5 + [(0, 0, 4, 48)] * 5
    items = [SimpleNamespace(labels=Labels([Instance(0, box)])) for box in boxes]
    assert anchor_ratios(items) == (1 / 8, 1, 12)


def test_a_flip_mirrors_boxes_and_masks_with_the_image():
    from flawboard_workers.baselines.detection.processor import DetectionExample
    from flawboard_workers.baselines.detection.rcnn import random_flip

    mask = np.zeros((1, 6, 13), np.uint8)  # Its width is no multiple of the eight pixels in a packed byte.
    mask[0, 1:3, 2:5] = 1
    example = DetectionExample(mask[0, :, :, None], np.array([[2.0, 1, 5, 3]]), np.array([0]), np.packbits(mask, 2))
    flipped = random_flip(example, SimpleNamespace(random=lambda: 0.9))
    assert flipped.boxes.tolist() == [[8, 1, 11, 3]]
    assert flipped.masks()[0].tolist() == flipped.image[..., 0].tolist() == mask[0, :, ::-1].tolist()


@pytest.mark.slow
def test_the_batch_that_ultralytics_fell_back_to_is_recorded(tmp_path, monkeypatch, torch):
    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

    trainer = ultralytics().YOLO("yolo12n.yaml").task_map["detect"]["trainer"]
    preprocess = trainer.preprocess_batch

    def with_room_for_two(self, batch):
        if len(batch["img"]) > 2:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return preprocess(self, batch)

    monkeypatch.setattr(trainer, "preprocess_batch", with_room_for_two)
    order = changed(tiny_order(tmp_path, "yolo12n", batch=4), val=[])
    assert run(order, tmp_path / "run").batch == 2


def test_patchcore_holds_no_more_patches_than_its_setting(tmp_path, monkeypatch):
    from anomalib.models import Patchcore

    held, fit = [], Patchcore.fit

    def count(module):
        held.append(sum(map(len, module.model.embedding_store)))
        fit(module)

    monkeypatch.setattr(Patchcore, "fit", count)
    order = tiny_order(tmp_path, "patchcore", patches=100, batch=64)
    run(order, tmp_path / "run")
    assert held == [100]
