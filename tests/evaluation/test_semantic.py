"""Label maps, against scikit-learn."""

import io

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics as sklearn

import flawboard
from flawboard_eval.evidence import Submitted
from flawboard_eval.files.images import read_raster
from flawboard_eval.files.tree import Entry
from tests.datasets import save

CLASSES = ["background", "garment", "damage", "rare", "absent"]
COLORS = np.array([[0, 0, 0], [0, 0, 255], [255, 0, 0], [9, 9, 9], [1, 2, 3]], np.uint8)


def scene(folder, seed):
    rng, truths, predictions = np.random.default_rng(seed), {}, {}
    for index in range(6):
        truth = np.kron(rng.choice([0, 0, 1, 2, 255], (5, 4)), np.ones((3, 40))).astype(np.uint8)
        predictions[f"{index}"] = np.where(
            (rng.random(truth.shape) < 0.2) | (truth == 255), rng.integers(0, 4, truth.shape), truth
        ).astype(np.uint8)
        truths[f"{index}"] = truth
        save(folder / f"labels/{index}.png", truth)
    return truths, predictions


def by_sklearn(truths, predictions):
    truth, predicted = np.concatenate(truths).ravel(), np.concatenate(predictions).ravel()
    truth, predicted = truth[truth != 255], predicted[truth != 255]
    means = {
        "miou": sklearn.jaccard_score,
        "mean_precision": sklearn.precision_score,
        "mean_recall": sklearn.recall_score,
        "mean_f1": sklearn.f1_score,
    }
    figures = {key: mean(truth, predicted, average="macro", zero_division=0) for key, mean in means.items()}
    figures |= {
        "pixel_accuracy": sklearn.accuracy_score(truth, predicted),
        "iou_damage": sklearn.jaccard_score(truth == 2, predicted == 2),
    }
    return figures, sklearn.confusion_matrix(truth, predicted, labels=range(len(CLASSES))).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_figures_matrix_and_resamples_equal_scikit_learn(tmp_path, seed):
    truths, predictions = scene(tmp_path, seed)
    truth = flawboard.load_truth(tmp_path, "semantic", classes=CLASSES)
    report, (expected, matrix) = (
        flawboard.score(truth, predictions),
        by_sklearn([*truths.values()], [*predictions.values()]),
    )
    assert {key: report.metrics[key] for key in expected} == pytest.approx(expected, abs=1e-12)
    assert (report.confusion[0]["matrix"], report.metrics["iou_absent"]) == (matrix, None)
    weights = truth.draws(0, 0, 1)
    drawn = truth.scorer.examine(Submitted("", values=predictions)).evidence[0].tally(weights).metrics
    expected, _ = by_sklearn(*(np.repeat([*its.values()], weights[:, 0], axis=0) for its in (truths, predictions)))
    assert {key: drawn[key][0] for key in expected} == pytest.approx(expected, abs=1e-12)


def paletted(indices):
    image = Image.fromarray(indices)
    image.putpalette(bytes(range(30, 45)))
    return image


@pytest.mark.parametrize(
    "picture",
    [
        lambda indices: Image.fromarray(indices.astype(np.uint16)),
        lambda indices: Image.fromarray(COLORS[indices]),
        lambda indices: Image.fromarray(COLORS[indices]).convert("RGBA"),
        lambda indices: Image.fromarray(COLORS[indices]).quantize(8),  # An optimiser's palette, in its own order.
        lambda indices: Image.fromarray(indices).convert("RGB"),
        paletted,
    ],
)
def test_indices_and_colours_score_the_same(tmp_path, picture):
    _, predictions = scene(tmp_path / "truth", 0)
    (tmp_path / "out").mkdir()
    for name, indices in predictions.items():
        picture(indices).save(tmp_path / f"out/{name}.png")
    truth = flawboard.load_truth(
        tmp_path / "truth", "semantic", classes=CLASSES, colors=[color.tobytes().hex() for color in COLORS]
    )
    assert flawboard.score(truth, tmp_path / "out", 0).metrics == flawboard.score(truth, predictions, 0).metrics


def test_one_bit_files_are_two_classes_but_a_mix_of_1_and_255_is_refused(tmp_path):
    mask = np.eye(4, dtype=bool)
    for name in "ab":
        save(tmp_path / f"truth/labels/{name}.png", mask)
        save(tmp_path / f"out/{name}.png", mask)
    truth = flawboard.load_truth(tmp_path / "truth", "semantic")
    assert flawboard.score(truth, tmp_path / "out").metrics["miou"] == 1
    with pytest.raises(flawboard.Refused, match="255"):
        flawboard.score(truth, {"a": mask * 1, "b": mask * 255})


@pytest.mark.parametrize("method", range(5))
def test_every_png_filter_is_undone_as_pillow_undoes_it(method):
    import imagecodecs

    pixels = np.random.default_rng(method).integers(0, 256, (37, 53), np.uint8)
    pixels[10:20] //= 100
    raw = imagecodecs.png_encode(pixels, filter=8 << method)
    assert np.array_equal(
        read_raster(Entry("a.png", len(raw), lambda: raw)).pixels, np.asarray(Image.open(io.BytesIO(raw)))
    )
