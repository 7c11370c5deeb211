"""Anomaly scores and maps, against scikit-learn and a plain AUPRO."""

import io
import tarfile

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from sklearn import metrics as sklearn

import flawboard
from flawboard_eval.scoring.evidence import Submitted
from tests.datasets import png, save, zipped

SIDE = 24


def scene(folder, seed, dtype="float32", count=10, side=SIDE):
    """Masks and maps by name, with the masks written in MVTec's layout."""
    rng, masks, maps = np.random.default_rng(seed), {}, {}
    for index in range(count):
        name = f"{'bad' if index % 2 else 'good'}/{index // 2:03}"
        masks[name] = ndimage.binary_dilation(rng.random((side, side)) < 0.01, iterations=rng.integers(1, 3)) & bool(
            index % 2
        )
        masks[name][3, 3] = index % 2
        scores = rng.normal(0, 1, (side, side)) + masks[name] * rng.uniform(0.3, 2.5)
        maps[name] = (scores if "float" in dtype else (scores * 8 + 60).clip(0)).astype(dtype)
    write(folder, masks)
    return masks, maps


def write(folder, masks):
    for name, mask in masks.items():
        save(folder / f"test/{name}.png", np.zeros(mask.shape, np.uint8))
        if name.startswith("bad"):
            save(folder / f"ground_truth/{name}_mask.png", mask.astype(np.uint8) * 255)


def aupro_by_definition(masks, maps, limit):
    labelled = [(ndimage.label(masks[name], np.ones((3, 3))), maps[name]) for name in masks]
    regions = [scores[labels == number] for (labels, count), scores in labelled for number in range(1, count + 1)]
    good = np.concatenate([maps[name][~masks[name]] for name in masks])
    thresholds = np.unique(np.concatenate([scores.ravel() for scores in maps.values()]))[::-1]
    rates = np.append(0, [(good >= at).mean() for at in thresholds])
    overlaps = np.append(0, np.mean([(region >= thresholds[:, None]).mean(axis=1) for region in regions], axis=0))
    past = np.argmax(rates > limit)
    edge = np.interp(limit, rates[past - 1 : past + 1], overlaps[past - 1 : past + 1])
    return np.trapezoid([*overlaps[:past], edge], [*rates[:past], limit]) / limit


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float16", "float32", "float64", "int32"])
@pytest.mark.parametrize("seed", range(3))
def test_every_figure_equals_its_oracle(tmp_path, seed, dtype):
    masks, maps = scene(tmp_path, seed, dtype)
    flagged = {
        name: (scores > np.median(scores) + scores.astype(float).std()).astype(np.uint8) * 255
        for name, scores in maps.items()
    }
    truth, pixels, decided = (
        np.concatenate([image.ravel() for image in images.values()]) for images in (masks, maps, flagged)
    )
    bad, peaks = [mask.any() for mask in masks.values()], [float(scores.max()) for scores in maps.values()]
    precision, recall, _ = sklearn.precision_recall_curve(bad, peaks)
    expected = {
        "image_auroc": sklearn.roc_auc_score(bad, peaks),
        "image_ap": sklearn.average_precision_score(bad, peaks),
        "image_f1": max(2 * precision * recall / np.maximum(precision + recall, 1e-99)),
        "overkill_at_escape": np.mean(np.array(peaks[::2]) >= min(peaks[1::2])),
        "pixel_auroc": sklearn.roc_auc_score(truth, pixels.astype(float)),
        "pixel_ap": sklearn.average_precision_score(truth, pixels.astype(float)),
        "aupro30": aupro_by_definition(masks, maps, 0.3),
        "aupro05": aupro_by_definition(masks, maps, 0.05),
        "seg_f1": sklearn.f1_score(truth, decided > 0),
    }
    report = flawboard.score(flawboard.load_truth(tmp_path, "anomaly"), {"maps": maps, "masks": flagged}, 0)
    assert report.metrics == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("seed", range(3))
def test_a_resample_equals_the_repeated_dataset_within_the_bins_tolerance(tmp_path, seed, dtype):
    masks, maps = scene(tmp_path / "once", seed, dtype, count=16, side=64)
    truth = flawboard.load_truth(tmp_path / "once", "anomaly")
    weights = truth.draws(0, 0, 1)
    drawn = truth.scorer.match(Submitted("", values=maps)).evidence[0].tally(weights).metrics
    copies = {
        f"{name[:-4]}x{copy}": name[:-4]
        for name, times in zip(truth.catalog.names, weights[:, 0], strict=True)
        for copy in range(times)
    }
    write(tmp_path / "repeated", {new: masks[old] for new, old in copies.items()})
    expected = flawboard.score(
        flawboard.load_truth(tmp_path / "repeated", "anomaly"), {new: maps[old] for new, old in copies.items()}, 0
    ).metrics
    for key, values in drawn.items():
        assert values[0] == pytest.approx(expected[key], abs=0.005 if key.startswith(("pixel", "aupro")) else 1e-12), (
            key
        )


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


def npy(pixels):
    np.save(file := io.BytesIO(), pixels, allow_pickle=True)
    return file.getvalue()


@pytest.mark.parametrize(
    ("suffix", "encode"),
    [
        (".png", png),
        (".png", lambda pixels: png(np.stack([pixels] * 3, axis=2))),
        (".png", lambda pixels: png(pixels.astype(np.uint16) * 200)),
        (".TIF", lambda pixels: tiff(pixels.astype(">f4"), compression="lzw")),
        (".npy", lambda pixels: npy(pixels[None, None].astype(np.float64))),
        (".png.npy", lambda pixels: npy(np.asfortranarray(pixels))),
    ],
)
def test_maps_score_the_same_in_every_format(tmp_path, suffix, encode):
    _, maps = scene(tmp_path / "truth", 0, "uint8")
    truth = flawboard.load_truth(tmp_path / "truth", "anomaly")
    archive = save(
        tmp_path / "maps.zip",
        zipped({f"run\\{name}{suffix}".replace("/", "\\"): encode(item) for name, item in maps.items()}),
    )
    assert flawboard.score(truth, archive, 0).metrics == pytest.approx(flawboard.score(truth, maps, 0).metrics)


def test_mvtec_ad_2_archive_with_several_objects_splits_and_thresholded_masks(tmp_path):
    rng, files = np.random.default_rng(0), {}
    for product, right in (("can", True), ("rice", False)):
        mask = np.zeros((8, 8), np.uint8)
        mask[2:4, 2:6] = 255
        for kind, truth in (("good", mask * 0), ("bad", mask)):
            save(tmp_path / f"truth/{product}/test_public/{kind}/000_regular.png", truth)
            files[f"anomaly_images/{product}/test_public/{kind}/000_regular.tiff"] = tiff(
                (truth if right else 255 - mask * 0).astype(np.float16)
            )
            files[f"anomaly_images_thresholded/{product}/test_public/{kind}/000_regular.png"] = png(
                truth if right else mask * 0
            )
        save(tmp_path / f"truth/{product}/test_public/ground_truth/bad/000_regular_mask.png", mask)
        save(tmp_path / f"truth/{product}/test_private/000_regular.png", mask)
        save(tmp_path / f"truth/{product}/train/good/000_regular.png", mask)
        files[f"anomaly_images/{product}/test_private/000_regular.tiff"] = tiff(rng.random((8, 8)).astype(np.float16))
    with tarfile.open(tmp_path / "entry.tar.gz", "w:gz") as archive:
        for name, content in files.items():
            archive.add(save(tmp_path / "entry" / name, content), f"entry/{name}")
    report = flawboard.score(flawboard.load_truth(tmp_path / "truth", "anomaly"), tmp_path / "entry.tar.gz")
    assert {name: (subset["pixel_auroc"], subset["seg_f1"]) for name, subset in report.subsets.items()} == {
        "can": (1, 1),
        "rice": (0.5, 0),
    }
    assert (report.metrics["pixel_auroc"], report.metrics["seg_f1"]) == (0.75, 0.5)


def test_a_table_beside_the_maps_gives_the_image_scores(tmp_path):
    masks, maps = scene(tmp_path / "truth", 1)
    table = "image,score\n" + "".join(f"{name}.png,{int(not mask.any())}\n" for name, mask in masks.items())
    archive = save(
        tmp_path / "both.zip", zipped({f"{name}.npy": npy(item) for name, item in maps.items()} | {"scores.csv": table})
    )
    metrics = flawboard.score(flawboard.load_truth(tmp_path / "truth", "anomaly"), archive, 0).metrics
    assert metrics["image_auroc"] == 0
    assert metrics["pixel_auroc"] > 0.6


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda pixels: npy(np.where(pixels > 1, np.nan, pixels)), "NaN"),
        (lambda pixels: npy(pixels[:-1]), "is 24×23"),
        (lambda pixels: npy(np.array([[{}] * SIDE] * SIDE, object)), "object values"),
        (lambda pixels: png(np.random.default_rng(0).integers(0, 255, (SIDE, SIDE, 3), np.uint8)), "in colour"),
    ],
)
def test_bad_maps_are_refused_in_an_order_that_does_not_tell_which_images_are_defective(tmp_path, spoil, words):
    masks, maps = scene(tmp_path / "unused", 0)
    archive = save(tmp_path / "maps.zip", zipped({f"{at}.npy": spoil(item) for at, item in enumerate(maps.values())}))
    messages = []
    for shift in (0, 1):
        for at, mask in enumerate(np.roll(list(masks.values()), shift, axis=0)):
            save(tmp_path / f"{shift}/labels/{at}.png", mask.astype(np.uint8) * 255)
        with pytest.raises(flawboard.Refused, match=words) as refusal:
            flawboard.score(flawboard.load_truth(tmp_path / str(shift), "anomaly"), archive)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


def test_maps_scaled_one_by_one_are_scored_with_a_warning(tmp_path):
    _, maps = scene(tmp_path, 0)
    report = flawboard.score(
        flawboard.load_truth(tmp_path, "anomaly"), {name: item / item.max() for name, item in maps.items()}, 0
    )
    assert report.metrics["image_auroc"] == 0.5
    assert "Every map peaks at 1" in report.warnings[0]


class Tensor:
    """Like torch's, its `size` is a method."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values, dtype)

    def size(self):
        return np.shape(self.values)


def test_scores_and_maps_as_other_tools_hand_them_over(tmp_path):
    masks, maps = scene(tmp_path / "truth", 0)
    truth, scores = flawboard.load_truth(tmp_path / "truth", "anomaly"), {name: maps[name].max() for name in maps}
    for name in maps:
        save(tmp_path / f"out/threshold 0.5/{name}.npy", npy(maps[name]))
    lines = "".join(f"{name},good,0.{90 + at},{score}\n" for at, (name, score) in enumerate(scores.items()))
    expected = sklearn.roc_auc_score([mask.any() for mask in masks.values()], list(scores.values()))
    for given in (
        {name: Tensor(item) for name, item in maps.items()},
        {name: Tensor(item) for name, item in scores.items()},
        [{"image": name, "score": score} for name, score in scores.items()],
        tmp_path / "out",
        save(tmp_path / "a.csv", f"image,pred_label,pred_confidence,anomaly_score\n{lines}"),
    ):
        assert flawboard.score(truth, given, resamples=0).metrics["image_auroc"] == pytest.approx(expected)
    with pytest.raises(flawboard.Refused, match="how sure the predicted label is"):
        flawboard.score(truth, save(tmp_path / "b.csv", f"image,pred_label,confidence,other\n{lines}"))
