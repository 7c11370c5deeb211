"""Measure the recipe on synthetic fabric with each stage switched off, and print a Markdown table."""

import argparse
import contextlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from flawboard_eval.recipes.settings import Value
from flawboard_eval.scoring.evaluation import load_truth, score
from flawboard_eval.scoring.report import Report
from flawboard_eval.synthetic.fabric import BROKEN_WARP, BROKEN_WEFT, write_dataset
from flawboard_workers.baselines.offline import read_folder, run

VARIANTS: dict[str, dict[str, Value]] = {
    "Every stage": {},
    "No DSFE": {"dsfe": False},
    "No LFOA": {"lfoa": False},
    "No LOWESS": {"lowess": False},
    "Neither LFOA nor LOWESS": {"lfoa": False, "lowess": False},
    "No NNMS": {"nnms": False},
    "No OutlierIndex": {"outlier_index": False},
    "No tuning (α = 4)": {"tuning": False},
    "No least span": {"least_span": 0},
}
LOOSE_IOU = 0.05
HEADER = "| Detector | Warp AP | Weft AP | Mean AP | Mean COCO AP | Boxes per image |\n|---|---|---|---|---|---|"


def measure(folder: Path, seed: int, images: int) -> Iterator[list[float]]:
    """For each of VARIANTS, the figures in HEADER on one generated dataset."""
    write_dataset(folder / "fabric", seed, {"train": 120, "test": images})
    local = read_folder(folder / "fabric", seed)
    truths = [load_truth(folder / "fabric", "box", iou_thresholds=[LOOSE_IOU]), load_truth(folder / "fabric", "box")]
    for settings in VARIANTS.values():
        with contextlib.redirect_stdout(io.StringIO()):
            outcome = run(local.order("texture-adaptive", settings, seed, "cpu"), folder)
        loose, strict = (score(truth, folder / outcome.files[0], 0) for truth in truths)
        warp, weft = _streak_aps(loose)
        yield [warp, weft, (warp + weft) / 2, sum(_streak_aps(strict)) / 2, sum(loose.counts.values()) / images]


def _streak_aps(report: Report) -> list[float]:
    return [row.figures["ap"] or 0 for row in report.classes if row.name in (BROKEN_WARP, BROKEN_WEFT)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="one dataset for each")
    parser.add_argument("--images", type=int, default=300, help="test images in each dataset")
    given = parser.parse_args()
    runs = []
    for seed in given.seeds:
        with tempfile.TemporaryDirectory() as folder:
            runs.append(list(measure(Path(folder), seed, given.images)))
    print(HEADER)
    for name, means, spreads in zip(VARIANTS, np.mean(runs, axis=0), np.std(runs, axis=0), strict=True):
        print(f"| {name} |", *(f"{mean:.2f} ± {spread:.2f} |" for mean, spread in zip(means, spreads, strict=True)))


if __name__ == "__main__":
    main()
