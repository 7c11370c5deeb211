"""Overkill where one threshold serves every subset, as on a line that inspects all its products alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from flawboard_eval.scoring.evidence import ImageScores, Values, Weights, once_each, ratio
from flawboard_eval.scoring.ranking import Ranked, defects_to_catch


@dataclass(frozen=True)
class PooledOverkill:
    values: Values  # The score, and then its value in each draw.
    by_subset: Values  # Each subset's overkill at the one threshold.
    images: ImageScores  # Of all the subsets.


def pooled_overkill(subsets: Sequence[ImageScores], draws: Sequence[Iterable[Weights]]) -> PooledOverkill:
    """`draws` holds each subset's blocks of weights."""
    score = np.concatenate([subset.score for subset in subsets])
    defective = np.concatenate([subset.defective for subset in subsets])
    target = subsets[0].escape_target
    ranked = Ranked.of_images(score, defective)
    blocks = chain([once_each(len(score))], map(np.vstack, zip(*draws, strict=True)))
    values = np.concatenate([ranked.sweep(weights, None, target).overkill_at_escape for weights in blocks])

    falling = np.append(np.inf, np.sort(score[defective])[::-1])
    threshold = falling[int(defects_to_catch(float(defective.sum()), target))]
    rejected = [np.sum(subset.score[~subset.defective] >= threshold) for subset in subsets]
    by_subset = ratio(rejected, [np.sum(~subset.defective) for subset in subsets])
    if not defective.any():
        by_subset[:] = np.nan
    return PooledOverkill(values, by_subset, ImageScores(score, defective, target))
