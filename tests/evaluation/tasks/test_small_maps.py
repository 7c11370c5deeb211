"""A track can take anomaly maps that are smaller than their images."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from flawboard import Refused, Truth, score
from flawboard_eval.scoring.task import TASKS
from tests.datasets import save
from tests.evaluation.kit.downloads import HEIGHT, WIDTH, dataset

CONTENT = dataset(subsets=[""])
NAMES = [sample.name for sample in CONTENT.samples]
ANOMALY = TASKS["anomaly"]
SMALL = ANOMALY.options({"small_maps": True})


@pytest.mark.parametrize("ending", [".npy", ".tiff", ".png", "in memory", "from a model entry"])
def test_small_maps_score_as_their_bilinear_enlargements(tmp_path, ending):
    """Doubling whole numbers is exact in any library, so the figures must be equal."""
    small = np.random.default_rng(0).integers(0, 250, (len(NAMES), HEIGHT // 2, WIDTH // 2), np.uint8)
    full = ndimage.zoom(small.astype(float), (1, 2, 2), order=1, mode="nearest", grid_mode=True).round(6)
    expected = score(Truth(CONTENT, ANOMALY), dict(zip(NAMES, full, strict=True)), 0).metrics
    given = dict(zip(NAMES, small, strict=True))
    if ending == "from a model entry":
        with ANOMALY.prediction_writer(tmp_path / "maps.zip", CONTENT.subsets, SMALL) as writer:
            for sample in CONTENT.samples:
                writer.add({"map": given[sample.name]}, sample)
    for name, values in given.items() if ending.startswith(".") else ():
        write = {".npy": lambda path, values: np.save(path, values[None]), ".tiff": tifffile.imwrite, ".png": save}
        write[ending](tmp_path / name.replace(".png", ending), values)
    predictions = {"in memory": given, "from a model entry": tmp_path / "maps.zip"}.get(ending, tmp_path)
    assert score(Truth(CONTENT, ANOMALY, SMALL), predictions, 0).metrics == expected
    with pytest.raises(Refused, match=r"is 18×12 \(width × height\), but its image is 36×24"):
        score(Truth(CONTENT, ANOMALY), predictions, 0)


def test_small_masks_are_enlarged_by_their_nearest_value():
    small = np.random.default_rng(0).random((len(NAMES), HEIGHT // 3, WIDTH // 4)) > 0.5
    scores = dict.fromkeys(NAMES, 0.0)
    figures = [
        score(Truth(CONTENT, ANOMALY, SMALL), {"scores": scores, "masks": dict(zip(NAMES, masks, strict=True))}, 0)
        for masks in (small, small.repeat(3, axis=1).repeat(4, axis=2))
    ]
    assert figures[0].metrics["seg_f1"] == figures[1].metrics["seg_f1"] > 0


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones((WIDTH, HEIGHT)), "Transpose it"),
        (np.ones((4, WIDTH + 1)), "is 37×4"),
        (np.where(np.eye(4), np.nan, 1), "NaN or infinity"),
        (np.full((4, 4), 1e300), "NaN or infinity"),
    ],
)
def test_a_larger_or_broken_map_is_still_refused(tmp_path, values, message):
    for name in NAMES:
        np.save(tmp_path / f"{name}.npy", values)
    for predictions in (tmp_path, dict.fromkeys(NAMES, values)):
        with pytest.raises(Refused, match=message):
            score(Truth(CONTENT, ANOMALY, SMALL), predictions, 0)
