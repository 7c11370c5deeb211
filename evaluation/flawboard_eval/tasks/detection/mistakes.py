"""What went wrong at the fixed operating point, read from the matches."""

from dataclasses import replace
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from flawboard_eval.datasets.label_geometry import border_distance
from flawboard_eval.datasets.size_bands import SizeBand
from flawboard_eval.io import rle
from flawboard_eval.scoring.breakdowns import Cell, ConfusionMatrix, Table
from flawboard_eval.scoring.evidence import Cases
from flawboard_eval.scoring.outcomes import (
    DUPLICATE,
    FALSE_ALARM,
    FOUND,
    MISSED,
    POORLY_PLACED,
    WRONG_CLASS,
    Explanation,
    Marks,
)
from flawboard_eval.scoring.pictures import MaskPicture
from flawboard_eval.tasks.detection.matching import Kept, Matches, Thresholds, overlaps
from flawboard_eval.tasks.detection.options import DetectionOptions
from flawboard_eval.tasks.detection.truths import BORDER, Truths

NEAR_MISS = 0.1  # The IoU from which a false alarm counts as a poorly placed find, as in TIDE.
MOST_MASKS = 50  # Drawn on one image.


class MatchedCohort(Protocol):
    """What explaining needs of a cohort's evidence."""

    kept: Kept
    truths: Truths
    matches: Matches
    thresholds: Thresholds
    options: DetectionOptions
    classes: int
    images: int
    hit: NDArray[np.bool_]  # (kept,) at the operating IoU
    alarm: NDArray[np.bool_]  # (kept,)
    confident: NDArray[np.bool_]  # (kept,) at or above the score threshold
    per_image: dict[str, Cases]


def explain(evidence: MatchedCohort) -> Explanation:
    kept, truths, matches = evidence.kept, evidence.truths, evidence.matches
    rows = np.flatnonzero(evidence.confident & (evidence.hit | evidence.alarm))
    hit, image, category = evidence.hit[rows], kept.image[rows], kept.category[rows]
    outcome, mistaken_for = _kinds_of_alarm(evidence, rows)
    found = np.zeros(len(truths.image), bool)
    found[matches.truth[rows[hit]]] = True
    missed = np.flatnonzero(truths.counts[:, 0] & ~found)
    boxes, pictures = _drawings(evidence, rows)
    border = border_distance(boxes, truths.frame[image, 0], truths.frame[image, 1]) <= 0
    border[hit] = truths.zone[matches.truth[rows[hit]]] == BORDER
    # A missed truth that a prediction of another class lies on is a confusion; the surest such prediction claims it.
    wrong = np.flatnonzero(~hit & (outcome == WRONG_CLASS))
    wrong = wrong[~found[mistaken_for[wrong]]]
    wrong = wrong[np.argsort(-kept.score[rows[wrong]], kind="stable")]
    confused, first = np.unique(mistaken_for[wrong], return_index=True)
    taken_for = np.full(len(truths.image), -1)
    taken_for[confused] = category[wrong[first]]
    marks = Marks.joined(
        [
            Marks.of(image, np.where(hit, FOUND, outcome), category, border, score=kept.score[rows], box=boxes),
            Marks.of(
                truths.image[missed],
                MISSED,
                truths.category[missed],
                truths.zone[missed] == BORDER,
                box=truths.box[missed],
                taken_for=taken_for[missed],
            ),
        ]
    )
    nothing = evidence.classes
    actual = np.where(hit, category, nothing)
    actual[wrong[first]] = truths.category[confused]
    matrix = np.zeros((nothing + 1, nothing + 1), np.int64)
    np.add.at(matrix, (actual, category), 1)
    np.add.at(matrix[:, nothing], truths.category[np.setdiff1d(missed, confused)], 1)
    return Explanation(
        "defects and predictions",
        f"At a score of {evidence.options.score_threshold:g} and an IoU of {evidence.thresholds.values[0]:g}.",
        marks,
        np.bincount(marks.image[marks.outcome != FOUND], minlength=evidence.images).astype(np.float64),
        pictures,
        [_by_size(evidence, found), _by_border(evidence)],
        [ConfusionMatrix(classes=[*truths.class_names, "nothing"], matrix=matrix.tolist())],
    )


def _kinds_of_alarm(evidence: MatchedCohort, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """What each prediction would be as an alarm, and a truth of another class that it lies on."""
    kept, truths, needed = evidence.kept, evidence.truths, evidence.thresholds.values[0]
    any_class = replace(kept, image=kept.image[rows], category=np.zeros(len(rows), np.int32), row=kept.row[rows])
    first, pair_start, ious, _ = overlaps(any_class, replace(truths, category=np.zeros_like(truths.category)))
    pairs = np.flatnonzero(ious >= min(NEAR_MISS, needed))
    owner = np.searchsorted(pair_start, pairs, side="right") - 1
    truth = first[owner] + pairs - pair_start[owner]
    real, close = truths.counts[truth, 0], ious[pairs] >= min(needed, 1 - 1e-10)
    same = truths.category[truth] == kept.category[rows[owner]]
    outcome, mistaken_for = np.full(len(rows), FALSE_ALARM), np.zeros(len(rows), np.int64)
    for kind, holds in ((POORLY_PLACED, same & ~close), (WRONG_CLASS, ~same & close), (DUPLICATE, same & close)):
        outcome[owner[real & holds]] = kind
    mistaken_for[owner[real & ~same & close]] = truth[real & ~same & close]
    return outcome, mistaken_for


def _drawings(evidence: MatchedCohort, rows: NDArray[np.int64]) -> tuple[NDArray[np.float64], list[bytes]]:
    kept, pictures = evidence.kept, [b""] * evidence.images
    if not isinstance(masks := kept.where, rle.Masks):
        return masks[kept.row[rows]], pictures
    counts, image = [masks.counts(row) for row in kept.row[rows].tolist()], kept.image[rows]
    sizes = evidence.truths.frame[image, ::-1].tolist()
    boxes = (
        coco.toBbox([{"size": size, "counts": spelt} for size, spelt in zip(sizes, counts, strict=True)])
        if counts
        else []
    )
    for at, start, many in zip(*np.unique(image, return_index=True, return_counts=True), strict=True):
        surest = start + np.argsort(-kept.score[rows[start : start + many]], kind="stable")[:MOST_MASKS]
        pictures[at] = msgspec.msgpack.encode(MaskPicture([counts[row] for row in surest]))
    return np.array(boxes, np.float64).reshape(-1, 4), pictures


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _by_size(evidence: MatchedCohort, found: NDArray[np.bool_]) -> Table:
    rows: list[list[Cell]] = [
        [band.capitalize(), int(counts.sum()), int(found[counts].sum()), _share(found[counts].sum(), counts.sum())]
        for band, counts in zip(SizeBand, evidence.truths.counts.T[1:], strict=True)
    ]
    return Table(key="size", title="Recall by defect size", columns=["Size", "Defects", "Found", "Recall"], rows=rows)


def _by_border(evidence: MatchedCohort) -> Table:
    """LUSITANOv2's Table 5, and the same at one pixel from the border."""
    total = {key: float(values.sum()) for key, values in evidence.per_image.items()}
    rows: list[list[Cell]] = []
    for name, zones in (("Touching", ("interior", "border")), ("Within one pixel", ("core", "proximal"))):
        inner, outer = recalls = [_share(total[f"{zone}_found"], total[f"{zone}_truths"]) for zone in zones]
        gap = None if inner is None or outer is None else inner - outer
        ious = [_share(total[f"{zone}_iou"], total[f"{zone}_found"]) for zone in zones]
        rows.append([name, *(int(total[f"{zone}_truths"]) for zone in zones), *recalls, gap, *ious])
    columns = [
        "Border means",
        "Interior defects",
        "Border defects",
        "Interior recall",
        "Border recall",
        "Gap",
        "Interior IoU",
        "Border IoU",
    ]
    return Table(key="border", title="Border and interior defects", columns=columns, rows=rows)
