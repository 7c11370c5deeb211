"""A report's evidence as one file of arrays, of which a page reads only those that it needs."""

import zipfile
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.refusals import Refused
from flawboard_eval.reports.details import FORMAT, ReportDetails, details_of
from flawboard_eval.scoring.metrics import plain_key
from flawboard_eval.scoring.outcomes import MISSED, Marks
from flawboard_eval.scoring.pictures import HeatPicture, MaskPicture, Picture
from flawboard_eval.scoring.report import Report
from flawboard_eval.scoring.slices import SliceTable, Slicing


class _Header(msgspec.Struct):
    format: int


def _as_json(document: ReportDetails | SliceTable | list[str]) -> NDArray[np.uint8]:
    return np.frombuffer(msgspec.json.encode(document), np.uint8)


def write(report: Report, metric: str, file: IO[bytes]) -> None:
    """`metric` is the figure whose resamples are kept for each class, or failing that the classes' first."""
    assert report.explanation
    explanation = report.explanation
    metric = plain_key(metric)
    figure = metric if metric in report.class_draws else next(iter(report.class_draws), "")
    np.savez(
        file,
        allow_pickle=False,
        details=_as_json(details_of(report, figure)),
        images=_as_json(report.images.names),
        **explanation.marks.columns,
        wrongness=explanation.wrongness,
        image_scores=np.zeros(0) if report.image_scores is None else report.image_scores,
        image_classes=explanation.image_classes,
        class_draws=report.class_draws.get(figure, np.zeros((0, 0))).astype(np.float32),
        slices=_as_json(report.slicing.table),
        slice_rows=report.slicing.rows,
        slice_scores=report.slicing.scores,
        slice_cases=report.slicing.cases,
        slice_draws=report.slicing.draws,
        picture_start=np.cumsum([0, *map(len, explanation.pictures)]),
    )
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo("pictures"), b"".join(explanation.pictures))


class StoredEvidence:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _read[Scalar: np.generic](self, name: str, dtype: type[Scalar]) -> NDArray[Scalar]:
        with np.load(self.path) as arrays:
            return np.asarray(arrays[name], dtype)

    @cached_property
    def details(self) -> ReportDetails:
        document = self._read("details", np.uint8).data
        if msgspec.json.decode(document, type=_Header).format > FORMAT:
            raise Refused("This evidence was written by a newer Flawboard. Upgrade to read it.")
        return msgspec.json.decode(document, type=ReportDetails)

    @cached_property
    def images(self) -> list[str]:
        return msgspec.json.decode(self._read("images", np.uint8).data, type=list[str])

    @cached_property
    def marks(self) -> Marks:
        with np.load(self.path) as arrays:  # Release 0.1.0 kept no `taken_for`.
            return Marks.of(**{column.name: arrays[column.name] for column in fields(Marks) if column.name in arrays})

    @cached_property
    def image_classes(self) -> NDArray[np.int64]:
        with np.load(self.path) as arrays:  # Release 0.1.0 kept none.
            return np.asarray(arrays.get("image_classes", np.zeros((0, 2), np.int64)))

    @cached_property
    def image_scores(self) -> NDArray[np.float64]:
        """Empty where the task rejects no images."""
        with np.load(self.path) as arrays:  # Release 0.1.0 kept none.
            return np.asarray(arrays.get("image_scores", np.zeros(0)))

    @cached_property
    def slicing(self) -> Slicing:
        with np.load(self.path) as arrays:
            if "slices" not in arrays:  # Release 0.1.0 kept none.
                return Slicing()
            table = msgspec.json.decode(arrays["slices"].data, type=SliceTable)
            return Slicing(table, *(arrays[f"slice_{name}"] for name in ("rows", "scores", "cases", "draws")))

    def classes_in(self, image: int) -> list[int]:
        """Empty unless one mark stands for the whole image."""
        images, categories = self.image_classes.T
        return [int(category) for category in categories[images == image]]

    def class_name(self, category: int) -> str:
        return self.details.classes[category].name if category >= 0 else ""

    @cached_property
    def wrongness(self) -> NDArray[np.float64]:
        return self._read("wrongness", np.float64)

    @cached_property
    def class_draws(self) -> NDArray[np.float32]:
        return self._read("class_draws", np.float32)

    @cached_property
    def _picture_start(self) -> NDArray[np.int64]:
        return self._read("picture_start", np.int64)

    def has_picture(self, image: int) -> bool:
        return bool(self._picture_start[image + 1] > self._picture_start[image])

    def picture(self, image: int) -> Picture:
        start, stop = self._picture_start[image : image + 2].tolist()
        with zipfile.ZipFile(self.path) as archive, archive.open("pictures") as pictures:
            pictures.seek(start)
            picture: Picture = msgspec.msgpack.decode(pictures.read(stop - start), type=Picture)
        return picture

    def pictures(self) -> Iterator[Picture | None]:
        """Each image's in turn."""
        with zipfile.ZipFile(self.path) as archive, archive.open("pictures") as pictures:
            for size in np.diff(self._picture_start).tolist():
                yield msgspec.msgpack.decode(pictures.read(size), type=Picture) if size else None

    @cached_property
    def overlay_kind(self) -> str:
        """What the pictures show. Empty if there are none."""
        pictured = np.flatnonzero(np.diff(self._picture_start))
        return self.picture(int(pictured[0])).kind if len(pictured) else ""

    def heat_scale(self, image: int) -> tuple[float, float] | None:
        """The scores that an image's heat map draws coldest and hottest."""
        picture = self.picture(image) if self.has_picture(image) else None
        return picture.score_scale if isinstance(picture, HeatPicture) else None

    def masks_left_out(self, image: int) -> int:
        """The predictions on an image whose masks its overlay lacks."""
        picture = self.picture(image) if self.has_picture(image) else None
        if not isinstance(picture, MaskPicture):
            return 0
        predictions = (self.marks.image == image) & (self.marks.outcome != MISSED)
        return int(predictions.sum()) - len(picture.counts)
