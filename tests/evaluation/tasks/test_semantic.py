"""Label maps, against scikit-learn."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics as sklearn

import flawboard
from flawboard_eval.io.images import read_raster
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.evidence import Submitted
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
    assert (report.confusion[0].matrix, report.metrics["iou_absent"]) == (matrix, None)
    weights = truth.draws(0, 0, 1)
    drawn = truth.scorer.match(Submitted("", values=predictions)).evidence[0].tally(weights).metrics
    expected, _ = by_sklearn(*(np.repeat([*item.values()], weights[:, 0], axis=0) for item in (truths, predictions)))
    assert {key: drawn[key][0] for key in expected} == pytest.approx(expected, abs=1e-12)


def in_palette(indices, colors, order):
    """The picture that `colors[indices]` shows, with class k at palette index `order[k]`."""
    image = Image.fromarray(np.array(order, np.uint8)[indices])
    image.putpalette(np.array(colors, np.uint8)[np.argsort(order)].tobytes())
    return image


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
        lambda indices: in_palette(indices, COLORS, [3, 2, 0, 4, 1]),  # An optimiser's palette, in its own order.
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


def miou_or_refusal(truth, pictures, folder):
    folder.mkdir(exist_ok=True)
    for name, picture in pictures.items():
        picture.save(folder / f"{name}.png")
    try:
        return flawboard.score(truth, folder, 0).metrics["miou"]
    except flawboard.Refused as error:
        return str(error)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_no_order_of_a_palette_changes_a_score(tmp_path, order):
    _, predictions = scene(tmp_path / "truth", 0)
    spelt = [color.tobytes().hex() for color in COLORS]
    plain = flawboard.load_truth(tmp_path / "truth", "semantic", classes=CLASSES)
    colored = flawboard.load_truth(tmp_path / "truth", "semantic", classes=CLASSES, colors=spelt)
    right = flawboard.score(plain, predictions, 0).metrics["miou"]

    def outcome(truth, colors):
        pictures = {name: in_palette(indices, colors, order) for name, indices in predictions.items()}
        return miou_or_refusal(truth, pictures, tmp_path / "out")

    assert outcome(colored, COLORS[:4]) == right
    assert outcome(plain, [[level] * 3 for level in range(4)]) == right
    lossy = outcome(colored, [[0, 0, 1], [0, 3, 250], [251, 0, 0], [90, 200, 90]])
    voc = outcome(plain, [[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]])
    for result in (lossy, voc):
        assert result == right if order == (0, 1, 2, 3) else "two ways" in result


def test_a_palette_whose_colours_an_optimiser_merged_is_refused(tmp_path):
    _, predictions = scene(tmp_path / "truth", 0)
    spelt = [color.tobytes().hex() for color in COLORS]
    truth = flawboard.load_truth(tmp_path / "truth", "semantic", classes=CLASSES, colors=spelt)
    merged = [[4, 4, 4], [0, 0, 255], [255, 0, 0]]  # Black and 090909 have become one.
    pictures = {name: in_palette(indices % 3, merged, [0, 2, 1]) for name, indices in predictions.items()}
    assert "two ways: its palette shows index 0 as 040404" in miou_or_refusal(truth, pictures, tmp_path / "out")


def test_palettes_that_disagree_with_each_other_or_with_the_truths_are_refused(tmp_path):
    indices, colors = np.arange(12, dtype=np.uint8).reshape(3, 4) % 3, [[0, 0, 0], [200, 10, 10], [10, 10, 200]]
    usual, swapped = in_palette(indices, colors, [0, 1, 2]), in_palette(indices, colors, [0, 2, 1])
    (tmp_path / "truth/labels").mkdir(parents=True)
    for name in "ab":
        usual.save(tmp_path / f"truth/labels/{name}.png")
    truth = flawboard.load_truth(tmp_path / "truth", "semantic")
    assert miou_or_refusal(truth, {"a": usual, "b": usual}, tmp_path / "out") == 1
    assert "in one file and as" in miou_or_refusal(truth, {"a": usual, "b": swapped}, tmp_path / "out")
    assert "stands for class 2" in miou_or_refusal(truth, {"a": swapped, "b": swapped}, tmp_path / "out")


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
