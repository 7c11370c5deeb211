"""How the DINOv2 descriptor's threshold was measured. Too slow for the test suite.

python -m tests.workers.descriptors.similarity MAGNETIC_TILE_FOLDER NEU_DET_FOLDER
"""

import re
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

from flawboard_eval.datasets.audit.leaks import leak_groups
from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.tree import open_tree
from flawboard_workers.descriptors.dinov2 import descriptor


def described(folder):
    with open_tree(Path(folder)) as entries:
        prepared = prepare(entries, Plan(), descriptor=descriptor())
    inspections = prepared.inspections
    return [sample for sample in prepared.dataset.samples if inspections[sample.path].vectors is not None], inspections


def shot(sample):
    folder, exposure, number = re.fullmatch(r"(.*)exp(\d)_num_(\d+).*", sample.path).groups()
    return folder, int(number), int(exposure)


if __name__ == "__main__":
    (tiles, tile_looks), (steel, steel_looks) = map(described, sys.argv[1:])
    tiles.sort(key=shot)
    # One tile is a run of numbers in one folder whose exposures rise.
    tile = np.cumsum([0, *(a[0] != b[0] or a[2] >= b[2] for a, b in pairwise(map(shot, tiles)))])
    first, second = np.triu_indices(len(tiles), 1)
    same = tile[first] == tile[second]
    print(f"{len(tiles)} images of {tile[-1] + 1} tiles, {same.sum()} pairs of one tile, {(~same).sum()} of two")
    for threshold in (0.5, 0.55, 0.6, 0.65, 0.68, 0.75):
        groups = np.array(leak_groups(tiles, tile_looks, "", threshold))
        joined = groups[first] == groups[second]
        largest = [np.bincount(grouping).max() for grouping in (groups, leak_groups(steel, steel_looks, "", threshold))]
        print(threshold, f"{joined[same].mean():.1%}", joined[~same].sum(), *largest)
