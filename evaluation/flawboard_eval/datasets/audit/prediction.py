"""How well a trait of some images predicts their labels, with luck and memorising ruled out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.spatial import KDTree
from scipy.stats import rankdata

FOLDS = 10
NEIGHBOURS = 5
CHAIN = 0.25  # A leak group past this share of the defective images is many parts whose defects look alike.

type Scores = NDArray[np.float64]  # (images, targets), or (images, 1) where one score serves every target.


@dataclass(frozen=True)
class Labelled:
    targets: NDArray[np.bool_]  # (images, targets): whether each is defective, and then whether it has each class.
    groups: NDArray[np.intp]  # (images,) leak groups, numbered from 0.

    def only(self, chosen: NDArray[np.bool_]) -> Labelled:
        return Labelled(self.targets[chosen], np.unique(self.groups[chosen], return_inverse=True)[1])


def cross_validated(points: NDArray[np.float64] | NDArray[np.intp], labelled: Labelled, ordered: bool) -> Scores:
    """Each image's score from the labels of other leak groups' images with the same value.

    `points` is (images, dimensions). Where they are `ordered`, the nearest other values count as one more image.
    """
    values, value_of = np.unique(points, axis=0, return_inverse=True)
    scores = np.zeros(labelled.targets.shape)
    for fold in range(FOLDS):
        held = labelled.groups % FOLDS == fold
        if held.all() or not held.any():
            continue
        known = labelled.targets[~held]
        holders = sparse.csr_array(
            (np.ones(len(known)), (value_of[~held], np.arange(len(known)))), (len(values), len(known))
        )
        counts = np.bincount(value_of[~held], minlength=len(values))[:, None]
        surplus = holders @ known.astype(np.float64) - counts * known.mean(axis=0)
        asked = value_of[held]
        nearby = 0.0
        if ordered:
            seen = np.flatnonzero(counts)
            ranks = range(1, 1 + min(NEIGHBOURS, len(seen)))
            nearest = seen[KDTree(values[seen]).query(values[asked], list(ranks))[1]]
            nearby = (surplus[nearest] / counts[nearest]).mean(axis=1)
        scores[held] = (surplus[asked] + nearby) / (counts[asked] + 1)
    return scores.round(9)


def auroc(scores: Scores, labelled: Labelled) -> NDArray[np.float64]:
    """For each target. 0.5 where all images are on one side."""
    positives = labelled.targets.sum(axis=0)
    pairs = positives * (len(scores) - positives)
    centred = rankdata(scores, axis=0) - (len(scores) + 1) / 2
    return np.asarray(0.5 + (centred * labelled.targets).sum(axis=0) / np.maximum(pairs, 1))


def chance(scores: Scores, labelled: Labelled, areas: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each target, the chance of an AUROC as high as `areas` if the scores told nothing.

    It is a Mann-Whitney test, in which a leak group counts as one image, since its images are not independent.
    """
    sizes = np.bincount(labelled.groups)[labelled.groups]
    weights = np.where(sizes > CHAIN * labelled.targets[:, 0].sum(), 1, 1 / sizes)
    positives = weights @ labelled.targets
    negatives = weights @ ~labelled.targets
    total = positives + negatives
    spread = (rankdata(scores, axis=0) / len(scores)).var(axis=0)  # 1/12, or less with ties.
    variance = spread * total**2 / np.maximum(positives * negatives * (total - 1), 1e-12)
    normal = special.ndtr((0.5 - areas) / np.sqrt(np.maximum(variance, 1e-12)))
    # A perfect score is one order of the labels among all. Nothing is rarer, whatever the approximation says.
    rarest = np.exp(special.gammaln(positives + 1) + special.gammaln(negatives + 1) - special.gammaln(total + 1))
    return np.asarray(np.where(areas > 1 - 1e-9, rarest, np.maximum(normal, rarest)))
