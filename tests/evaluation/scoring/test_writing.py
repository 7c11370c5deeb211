"""A file that is written from outputs, one image at a time, scores as those same outputs do in memory."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring import writing
from flawboard_eval.scoring.evaluation import Truth, score
from flawboard_eval.scoring.sketches import draw_sketch
from flawboard_eval.scoring.task import TASKS
from tests.datasets import ring

HEIGHT, WIDTH = 20, 30
CLASSES = [Category(3, "crack (small)"), Category(7, "crack (large)")]
SUBSETS = [Subset("cable", CLASSES), Subset("screw", CLASSES[::-1])]
BUILT_IN = ("box", "mask", "anomaly", "semantic", "classification")


def make_samples(rng):
    samples = []
    for subset in SUBSETS:
        for number in range(9):
            box = (*rng.integers(0, 8, 2).tolist(), *rng.integers(6, 12, 2).tolist())
            labels = Labels([Instance(number % 2, box, [ring(box)])] if number % 3 else [])
            samples.append(Sample(subset.name, "test", f"part/{number}.jpg", None, WIDTH, HEIGHT, labels))
    return samples


def make_output(sample, rng):
    """It has the keys of every task, and is right often enough for each metric to depend on it."""
    truths = [instance.box for instance in sample.labels.instances] or [(1, 1, 8, 8)]
    count = rng.integers(4)
    boxes = np.array(truths * count).reshape(count, 4) + rng.integers(0, 3, (count, 4))
    boxes[:, 2:] += boxes[:, :2]
    masks = np.zeros((count, 1, HEIGHT, WIDTH), np.float32)
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[0, top:bottom, left:right] = rng.uniform(0.4, 1, mask[0, top:bottom, left:right].shape)
    heat = masks.sum(axis=(0, 1)) + rng.random((HEIGHT, WIDTH), np.float32)
    return {
        "boxes": boxes + 0.25,
        "masks": masks,
        "scores": rng.random(count),
        "labels": rng.choice([3, 7], count),
        "score": rng.random(),
        "map": heat,
        "label_map": heat.astype(int).clip(0, 2),
        "probabilities": rng.dirichlet(np.ones(3)),
    }


def for_task(task, output):
    return {"scores": output["probabilities"]} if task == "classification" else output


def in_memory(task, samples, outputs):
    by_name = {f"{sample.subset}/{sample.name}": output for sample, output in zip(samples, outputs, strict=True)}
    if task == "anomaly":
        return {f"{key}s": {name: output[key] for name, output in by_name.items()} for key in ("score", "map")}
    if task == "semantic":
        return {name: output["label_map"] for name, output in by_name.items()}
    return by_name


def write(path, task, pairs, options=None, earlier=None):
    with TASKS[task].prediction_writer(path, SUBSETS, options) as writer:
        for sample, output in pairs:
            writer.add(for_task(task, output), sample)
        if earlier:
            writer.add_the_rest(earlier)
    return path


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(0)
    samples = make_samples(rng)
    return samples, [make_output(sample, rng) for sample in samples]


@pytest.mark.parametrize("task", BUILT_IN[:4])
def test_the_file_scores_as_the_outputs_do_in_memory(tmp_path, scene, task, monkeypatch):
    monkeypatch.setattr(writing, "GROUP_IMAGES", 4)
    samples, outputs = scene
    truth = Truth(Dataset("test", SUBSETS, samples), TASKS[task])
    pairs = list(zip(samples, outputs, strict=True))
    written = score(truth, write(tmp_path / "predictions.zip", task, pairs[::-2] + pairs[::2]), 0)
    assert written.metrics == score(truth, in_memory(task, samples, outputs), 0).metrics
    assert 0 < written.metrics[truth.task.default_metric.key] < 1


def test_class_scores_come_in_order_or_by_name(tmp_path, scene):
    samples, outputs = scene
    truth = Truth(Dataset("test", SUBSETS, samples), TASKS["classification"])
    pairs = list(zip(samples, outputs, strict=True))
    report = score(truth, write(tmp_path / "ordered.zip", "classification", pairs), 0)
    true = [sample.labels.instances[0].category if sample.labels.instances else 2 for sample in samples]
    given = np.array([output["probabilities"] for output in outputs])
    assert report.metrics["log_loss"] == pytest.approx(-np.log(given[range(len(true)), true]).mean())
    names = {subset.name: [*(category.name.upper() for category in subset.classes), "OK"] for subset in SUBSETS}
    named = [
        (sample, {"probabilities": dict(zip(names[sample.subset], row, strict=True))})
        for sample, row in zip(samples, given, strict=True)
    ]
    assert score(truth, write(tmp_path / "named.zip", "classification", named), 0).metrics == report.metrics


def test_patches_with_offsets_and_class_names_equal_whole_masks_and_ids(tmp_path, scene):
    samples, outputs = scene
    patched = []
    for output in outputs:
        offsets = output["boxes"][:, :2].astype(int)
        patches = [mask[0, top:, left:] > 0.5 for mask, (left, top) in zip(output["masks"], offsets, strict=True)]
        names = [CLASSES[int(label == 7)].name for label in output["labels"]]
        patched.append({"masks": patches, "offsets": offsets, "scores": output["scores"], "labels": names})
    truth = Truth(Dataset("test", SUBSETS, samples), TASKS["mask"])
    file = write(tmp_path / "predictions.zip", "mask", zip(samples, patched, strict=True))
    assert score(truth, file, 0).metrics == score(truth, in_memory("mask", samples, outputs), 0).metrics


@pytest.mark.parametrize("task", BUILT_IN)
def test_new_and_changed_images_join_an_earlier_file(tmp_path, scene, task):
    """The later version withdraws the first image, changes the second, and adds every image from the 13th on."""
    samples, outputs = scene
    pairs = list(zip(samples, outputs, strict=True))
    earlier = write(tmp_path / "earlier.zip", task, [pairs[0], (samples[1], outputs[5]), *pairs[2:12]])
    joined = write(tmp_path / "joined.zip", task, [pairs[1], *pairs[12:]], earlier=earlier)
    truth = Truth(Dataset("test", SUBSETS, samples[1:], withdrawn=(samples[0],)), TASKS[task])
    assert score(truth, joined, 0).metrics == score(truth, write(tmp_path / "whole.zip", task, pairs[1:]), 0).metrics


@pytest.mark.parametrize("task", ["box", "mask"])
def test_finding_nothing_scores_zero_and_a_class_agnostic_track_needs_no_labels(tmp_path, scene, task):
    samples, outputs = scene
    options = TASKS[task].options({"class_agnostic": True})
    truth = Truth(Dataset("test", SUBSETS, samples), TASKS[task], options)
    nothing = [(sample, {"boxes": [], "masks": [], "scores": [], "labels": []}) for sample in samples]
    assert score(truth, write(tmp_path / "nothing.zip", task, nothing), 0).metrics["ap"] == 0
    unlabelled = [(sample, output | {"labels": "any"}) for sample, output in zip(samples, outputs, strict=True)]
    report = score(truth, write(tmp_path / "agnostic.zip", task, unlabelled, options), 0)
    assert report.metrics == score(truth, in_memory(task, samples, outputs), 0).metrics


ONE = {"scores": [0.5], "labels": [3]}


@pytest.mark.parametrize(
    ("task", "output", "message"),
    [
        ("box", ONE, "has no `boxes`. Its keys are: scores, labels"),
        ("box", ONE | {"boxes": [[1, 1, np.nan, 5]]}, "`boxes` holds NaN"),
        ("box", ONE | {"boxes": [[10, 10, 5, 5]]}, "not x, y, width, height"),
        ("box", ONE | {"boxes": [[1, 1, 640, 5]]}, "far outside its 30×20 image"),
        ("box", ONE | {"boxes": [1, 1, 5, 5, 0.5]}, r"must be \(1, 4\)"),
        ("box", ONE | {"boxes": [[1, 1, 5, 5]], "labels": [0]}, r"“0” is neither the id nor the name of a class \(3 "),
        ("box", ONE | {"boxes": [[1, 1, 5, 5]], "labels": [3, 3]}, "1 scores but 2 labels"),
        ("mask", ONE | {"masks": np.ones((1, WIDTH, HEIGHT))}, "Transpose it"),
        ("mask", ONE | {"masks": [np.ones((5, 5))], "offsets": [[26, 0]]}, "passes the edge"),
        ("mask", ONE | {"masks": [np.ones((5, 5))], "offsets": [[0.5, 0]]}, "whole numbers"),
        ("anomaly", {"score": [1, 2]}, "one number for the image"),
        ("anomaly", {"map": np.ones((16, 16))}, r"height and width are \(20, 30\)"),
        ("semantic", {"label_map": np.full((HEIGHT, WIDTH), 255)}, r"class \(0 background, 1 crack \(small\)"),
        ("semantic", {"label_map": np.full((HEIGHT, WIDTH), 0.5)}, "index of each pixel's class"),
        ("classification", {"probabilities": [2.0, -1.0, 0.0]}, "with a softmax"),
        ("classification", {"probabilities": [0.1] * 10}, "one for each class"),
        ("classification", {"probabilities": {"dent": 1}}, "“dent”, which is not a class"),
    ],
)
def test_a_wrong_output_is_refused_at_once_and_leaves_no_file(tmp_path, scene, task, output, message):
    with pytest.raises(Refused, match=message):
        write(tmp_path / "predictions.zip", task, [(scene[0][0], output)])
    assert list(tmp_path.iterdir()) == []


def test_maps_must_come_for_every_image_or_for_none(tmp_path, scene):
    outputs = [{"score": 1}, {"map": np.ones((HEIGHT, WIDTH))}]
    with pytest.raises(Refused, match="for every image, or for none"):
        write(tmp_path / "predictions.zip", "anomaly", zip(scene[0], outputs, strict=False))


@pytest.mark.parametrize("task", BUILT_IN)
def test_any_plain_data_is_written_and_drawn_or_else_refused(tmp_path, scene, task):
    """Any other error would count as a fault of the site, and the run would be free."""
    samples, outputs = scene
    sample, output = samples[1], for_task(task, next(output for output in outputs if len(output["scores"]) == 1))
    shapes = [(), (0,), (1,), (3,), (1, 2), (1, 4), (0, 5), (HEIGHT, WIDTH), (1, HEIGHT, WIDTH)]
    values = [
        np.full(shape, value) for shape in shapes for value in (True, -1, np.uint64(1 << 63), 1.7e308, np.float16(1))
    ]
    values += [
        [],
        ["crack (small)"],
        ["\0"],
        {},
        {"good": np.ones(())},
        {"good": np.ones(2)},
        [np.ones((2, 2)), np.ones((3, 3))],
    ]
    values += [[np.ones((0, 1 << 28))], [np.ones((HEIGHT, WIDTH))]]
    photo = Image.new("L", (WIDTH, HEIGHT))
    accepted = 0
    with TASKS[task].prediction_writer(tmp_path / "predictions.zip", SUBSETS) as writer:
        for key in writer.keys:
            for number, value in enumerate(values):
                try:
                    prediction = writer.add(output | {key: value}, replace(sample, name=f"{key}{number}"))
                except Refused:
                    continue
                accepted += 1
                assert Image.open(io.BytesIO(draw_sketch(writer.sketch(prediction, sample), photo))).size == (480, 320)
    assert 0 < accepted < len(values) * len(writer.keys)


def test_a_task_without_a_writer_says_that_it_runs_no_models(tmp_path):
    with pytest.raises(Refused, match="cannot run models"):
        replace(TASKS["box"], writer="").prediction_writer(tmp_path / "predictions.zip", SUBSETS)
