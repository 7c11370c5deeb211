"""The texture-adaptive detector's image AUROC on real strips, with and without its fixtures.

python -m tests.workers.baselines.real_strips FOLDER, where FOLDER holds defect/ and no_defect/.
"""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import stats

from flawboard_workers.baselines.texture.calibration import calibrate
from flawboard_workers.baselines.texture.detector import Detector, detect


@dataclass
class Scores:
    sound: np.ndarray  # (sound,) each by the detector that did not learn from it
    defective: np.ndarray  # (sound, defective) by that same detector


def top_confidence(pixels, detector):
    return max(streaks.scores.max(initial=0) for streaks in detect(pixels, detector))


def left_out_in_turn(folder, learn):
    sound, defective = (
        [np.asarray(Image.open(path)) for path in sorted((folder / name).glob("*.png"))]
        for name in ("no_defect", "defect")
    )
    height, width = sound[0].shape[:2]
    rows = []
    for left_out in sound:
        others = [partial(np.asarray, strip) for strip in sound if strip is not left_out]
        detector = calibrate(Detector(), others, width, height) if learn else Detector()
        rows.append([top_confidence(strip, detector) for strip in (left_out, *defective)])
    return Scores(np.array(rows)[:, 0], np.array(rows)[:, 1:])


def auroc_with_interval(scores):
    wins = (np.sign(scores.defective - scores.sound[:, None]) + 1) / 2
    strips = [np.arange(count) for count in wins.shape]
    resampled = stats.bootstrap(strips, lambda rows, columns: wins[np.ix_(rows, columns)].mean(), rng=0)
    return wins.mean(), *resampled.confidence_interval


if __name__ == "__main__":
    for learn in (False, True):
        scores = left_out_in_turn(Path(sys.argv[1]), learn)
        print(
            f"Fixtures {'on' if learn else 'off'}:", "{:.2f} ({:.2f} to {:.2f}).".format(*auroc_with_interval(scores))
        )
        print(f"  The median of the sound strips' top confidences is {np.median(scores.sound):.2f}.")
