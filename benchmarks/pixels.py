"""Anomaly maps against scikit-learn, and label maps against hotcoco."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import flawboard
from benchmarks.measure import Bench, Row, alone, best_of, require_agreement
from benchmarks.workloads import write_label_maps, write_maps

CLASSES = [f"class {index}" for index in range(9)]


def _our_maps(folder: Path, runs: int) -> tuple[float, float | None]:
    truth = flawboard.load_truth(folder / "truth", "anomaly")
    return best_of(runs, lambda: flawboard.score(truth, folder / "maps", 0).metrics["pixel_auroc"])


def _sklearn_auroc(folder: Path) -> tuple[float, float]:
    from sklearn.metrics import roc_auc_score

    files = sorted((folder / "maps").rglob("*.tiff"))
    masks = [folder / "truth/test" / file.parent.name / f"{file.stem}.png" for file in files]
    truth = np.concatenate([np.asarray(Image.open(mask)).ravel() > 0 for mask in masks])
    scores = np.concatenate([tifffile.imread(file).ravel() for file in files])
    return best_of(1, lambda: float(roc_auc_score(truth, scores)))


def _our_miou(folder: Path) -> tuple[float, float | None]:
    truth = flawboard.load_truth(folder / "truth", "semantic", classes=CLASSES)
    return best_of(5, lambda: flawboard.score(truth, folder / "predictions", 0).metrics["miou"])


def _hotcoco_miou(folder: Path) -> tuple[float, float]:
    from hotcoco.semantic import SemanticEval

    def miou() -> float:
        run = SemanticEval(len(CLASSES))
        run.update_folders(folder / "truth/labels", folder / "predictions")
        return float(run.stats[0])

    return best_of(5, miou)


def run(bench: Bench) -> Iterator[Row]:
    def maps(count: int, dtype: str) -> Path:
        count = max(3, round(count * bench.scale))
        return bench.made(f"{dtype}-{count}", partial(write_maps, seed=bench.seed, count=count, dtype=dtype))

    (seconds, ours), memory = alone(_our_maps, maps(30, "float32"), 3)
    (their_seconds, theirs), their_memory = alone(_sklearn_auroc, maps(30, "float32"))
    require_agreement("pixel_auroc", ours, theirs, 1e-7)  # scikit-learn counts in the 32 bits of the scores.
    yield Row("All pixel metrics, 30 float32 maps", seconds, "scikit-learn's AUROC", their_seconds, 8, 25)
    yield Row("Peak memory for those", memory, "scikit-learn's AUROC", their_memory, 4, unit="MB")
    few, many = (alone(_our_maps, maps(count, "float16"), 1)[1] for count in (30, 300))
    yield Row("Peak memory, 300 float16 maps", many, "30 of them", few, 1 / 1.5, unit="MB")
    folder = bench.made("label-maps", partial(write_label_maps, seed=bench.seed, count=round(1441 * bench.scale)))
    (seconds, ours), _ = alone(_our_miou, folder)
    (their_seconds, theirs), _ = alone(_hotcoco_miou, folder)
    require_agreement("miou", ours, theirs)
    yield Row("mIoU, 1,441 PNGs", seconds, "hotcoco", their_seconds, 1, 2)
