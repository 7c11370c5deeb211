"""A file that holds any number of predictions for each image, each with a class and a score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io.coco_records import Id
from flawboard_eval.refusals import Faults, Refused

type ImageKey = tuple[Id | None, Id | None, int | None]  # The name, id and subset that a record gives.


@dataclass(frozen=True)
class ClassKey:
    """How a record names its class. An index goes before an id, and a name that is a class's before either."""

    index: Id | None = None
    id: Id | None = None
    name: Id | None = None


@dataclass(frozen=True)
class Rows:
    """One file's predictions as columns: read, but not yet checked."""

    source: str
    place: Callable[[int], str]  # Where a record is, for a message.
    image: NDArray[np.int32]  # (n,) index into `image_keys`
    image_keys: Sequence[ImageKey]
    category: NDArray[np.int32]  # (n,) index into `class_keys`
    class_keys: Sequence[ClassKey]
    score: NDArray[np.float64]  # (n,)

    def blame(self, kind: str, causes: dict[int, str], codes: NDArray[np.integer], faults: Faults) -> None:
        """One fault for each wrong key, at the first record that has it."""
        if causes:
            present, first = np.unique(codes, return_index=True)
            for record in np.sort(first[np.isin(present, list(causes))]).tolist():
                faults.add(kind, f"{self.place(record)}: {causes[int(codes[record])]}")

    def find_images(self, catalog: Catalog, faults: Faults) -> NDArray[np.int32]:
        """Each record's image; ELSEWHERE where it has none."""
        found = catalog.identify(self.image_keys)
        causes = {code: str(image) for code, image in enumerate(found) if isinstance(image, Refused)}
        self.blame("image", causes, self.image, faults)
        images = [ELSEWHERE if isinstance(image, Refused) else image for image in found]
        return np.array(images, np.int32).take(self.image)


def check_scores(scores: NDArray[np.float64], place: Callable[[int], str], faults: Faults) -> None:
    def describe(record: int) -> str:
        return f"{place(record)}: the score is empty or not a finite number ({scores[record]})."

    faults.add_where("score", ~np.isfinite(scores), describe)


class Coverage:
    """Which file predicts on each image. Two files for the same images are two attempts, and only one may count."""

    def __init__(self, catalog: Catalog) -> None:
        self._source = np.full(len(catalog), "", object)

    def claim(self, source: str, image: NDArray[np.int32], faults: Faults) -> None:
        covered = np.bincount(image + 1, minlength=len(self._source) + 1)[1:] > 0
        for other in sorted(set(self._source[covered]) - {""}):
            faults.add("twice", f"{other} and {source} both predict on the same images. Send only one.")
        self._source[covered] = source
