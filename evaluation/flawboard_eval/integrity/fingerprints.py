"""A few kilobytes that stand for an entry's predictions, whatever its task and however its file was written."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.scoring.outcomes import FOUND, MISSED, WRONG_CLASS, Marks
from flawboard_eval.scoring.pictures import HeatPicture, MaskPicture, Picture

SKETCH_SIZE = 512
SKETCH_TYPE = "<f2"
FURTHEST_SCORE = 3.0  # In standard deviations. Without a limit, a few images would decide every comparison.
FEWEST_IMAGES = 5  # An entry says nothing if no more than these get other than its usual answer.

type Hashes = NDArray[np.uint64]


class Answers(msgspec.Struct, frozen=True):
    """What an entry says about each image, in a form that shows only whether two entries say the same."""

    packed_hashes: bytes
    packed_telling: bytes
    constant: bool  # It gives about every image the same answer, as a sample submission does.
    lowest_score: float  # Of those above 0.
    score_count: int  # Likewise.

    @property
    def hashes(self) -> NDArray[np.uint16]:
        """(images,)"""
        return np.frombuffer(self.packed_hashes, "<u2")

    @property
    def telling(self) -> NDArray[np.bool_]:
        """(images,) where it errs or gives an unusual score. To agree elsewhere, two entries need only be right."""
        return np.unpackbits(np.frombuffer(self.packed_telling, np.uint8), count=len(self.hashes)).astype(bool)

    def differs_from(self, other: Answers) -> NDArray[np.bool_]:
        return np.not_equal(self.hashes, other.hashes)


@dataclass(frozen=True)
class Fingerprint:
    answers: Answers
    # (SKETCH_SIZE,) of length 1, or all zero. The dot product of two is how alike their scores and mistakes are.
    sketch: NDArray[np.float16]


def image_names(parts: Sequence[StoredEvidence]) -> list[str]:
    """In the order of `Answers.hashes`."""
    return [name for part in parts for name in part.images]


def fingerprint_of(parts: Sequence[StoredEvidence]) -> Fingerprint:
    """`parts` are one entry's evidence on each part of a split, in the same order for all entries."""
    names = image_names(parts)
    firsts = np.cumsum([0, *(len(part.images) for part in parts[:-1])]).tolist()
    marks = Marks.joined([part.marks.renumbered(first, 0) for part, first in zip(parts, firsts, strict=True)])
    scores = np.concatenate([_image_scores(part) for part in parts])
    _, subsets = np.unique([name.partition("/")[0] if "/" in name else "" for name in names], return_inverse=True)
    predicted = _predictions(marks, scores)
    mistakes = marks.where(marks.outcome != FOUND)
    residuals = _residuals(scores, subsets, marks)

    in_brief = _hashed(scores) + _sum_by_image(predicted, _hashed(_classes(predicted), predicted.amount), len(names))
    in_full = _hashed(predicted.outcome, predicted.score, *predicted.box.T)
    pictures = [_checksum(picture) for part in parts for picture in part.pictures()]
    hashes = in_brief + _sum_by_image(predicted, in_full, len(names)) + _hashed(pictures)
    telling = (residuals != 0) | np.isin(np.arange(len(names)), mistakes.image)
    all_scores = np.append(scores, predicted.score)
    positive = all_scores[np.isfinite(all_scores) & (all_scores > 0)]
    answers = Answers(
        packed_hashes=(hashes >> 48).astype("<u2").tobytes(),
        packed_telling=np.packbits(telling).tobytes(),
        constant=_count_unusual(in_brief, subsets) < FEWEST_IMAGES,
        lowest_score=float(positive.min()) if len(positive) else 0.0,
        score_count=len(positive),
    )
    return Fingerprint(answers, _sketch(residuals, mistakes))


def _image_scores(part: StoredEvidence) -> NDArray[np.float32]:
    """Where the evidence has none, as that of release 0.1.0, each image's highest mark serves. -inf is no score."""
    if len(part.image_scores):
        with np.errstate(over="ignore"):
            return part.image_scores.astype(np.float32)
    scores = np.full(len(part.images), -np.inf, np.float32)
    np.fmax.at(scores, part.marks.image, part.marks.score)
    return scores


def _has_box(marks: Marks) -> NDArray[np.bool_]:
    return ~np.isnan(marks.box[:, 0])


def _predictions(marks: Marks, scores: NDArray[np.float32]) -> Marks:
    """A mark that only repeats its image's score is left out. Its threshold may have been chosen on other images."""
    repeats_score = ~_has_box(marks) & (marks.score == scores[marks.image])
    return marks.where((marks.outcome != MISSED) & ~repeats_score)


def _classes(predicted: Marks) -> NDArray[np.int32]:
    return np.where(predicted.taken_for >= 0, predicted.taken_for, predicted.category)


def _residuals(scores: NDArray[np.float32], subsets: NDArray[np.intp], marks: Marks) -> NDArray[np.float64]:
    """How far each score lies from the usual one for an image like it. So being right makes no two entries alike."""
    finite = np.isfinite(scores)
    values = np.where(finite, scores, scores[finite].min(initial=0)).astype(np.float64)
    defective = np.isin(np.arange(len(scores)), marks.image[np.isin(marks.outcome, (FOUND, MISSED, WRONG_CLASS))])
    residuals = np.zeros(len(scores))
    for members in _groups(subsets):
        for alike in (members[defective[members]], members[~defective[members]]):
            if len(alike):
                residuals[alike] = values[alike] - np.quantile(values[alike], 0.5, method="lower")
        residuals[members] /= np.sqrt(np.mean(residuals[members] ** 2)) or 1
    return residuals.clip(-FURTHEST_SCORE, FURTHEST_SCORE)


def _groups(subsets: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return np.split(np.argsort(subsets, kind="stable"), np.cumsum(np.bincount(subsets))[:-1])


def _count_unusual(answers: Hashes, subsets: NDArray[np.intp]) -> int:
    """The images that do not get the commonest answer in their subset."""
    usual = sum(np.unique_counts(answers[members]).counts.max() for members in _groups(subsets))
    return len(answers) - int(usual)


def _sketch(residuals: NDArray[np.float64], mistakes: Marks) -> NDArray[np.float16]:
    """A count sketch: each feature is added to one cell with a random sign, which keeps dot products."""
    kinds = _hashed(mistakes.image, mistakes.outcome, mistakes.category, mistakes.taken_for)
    features = np.append(_hashed(np.arange(len(residuals))), kinds)
    values = np.append(residuals, np.sqrt(mistakes.amount))
    signs = np.where(features >> 63, -1, 1)
    cells = np.bincount((features % SKETCH_SIZE).astype(np.intp), signs * values, SKETCH_SIZE)
    return np.asarray(cells / (np.linalg.norm(cells) or 1), SKETCH_TYPE)


def _checksum(picture: Picture | None) -> int:
    """A heat map's scale is left out, since it follows from the other images too."""
    if isinstance(picture, HeatPicture):
        return zlib.crc32(picture.png + np.array(picture.span).tobytes())
    if isinstance(picture, MaskPicture):
        return zlib.crc32(" ".join(sorted(picture.counts)).encode())
    return zlib.crc32(picture.png) if picture else 0


def _hashed(*columns: ArrayLike) -> Hashes:
    """One hash for each row, by SplitMix64's steps. Fingerprints are stored, so it must never change."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        values = np.nan_to_num(np.asarray(column, np.float64), nan=-1.0) + 0.0  # Adding turns -0.0 into 0.0.
        hashes = (hashes ^ values.view(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ (hashes >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        hashes = (hashes ^ (hashes >> 27)) * np.uint64(0x94D049BB133111EB)
        hashes ^= hashes >> 31
    return hashes


def _sum_by_image(marks: Marks, hashes: Hashes, images: int) -> Hashes:
    """A sum does not depend on the order of the file."""
    sums = np.zeros(images, np.uint64)
    np.add.at(sums, marks.image, hashes)
    return sums
