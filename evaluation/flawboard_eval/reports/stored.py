"""A report's evidence as one file of arrays, of which a page reads only those that it needs."""

import zipfile
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.io.names import under
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.outcomes import FALSE_ALARM, FOUND, OUTCOMES, Marks
from flawboard_eval.scoring.pictures import Picture
from flawboard_eval.scoring.report import Report

FORMAT = 1


def details_of(report: Report) -> dict[str, Any]:
    """What a report page shows beyond the metrics."""
    assert report.explanation
    explanation = report.explanation
    return {
        "classes": report.classes,
        "curves": msgspec.to_builtins(report.curves),
        "confusion": msgspec.to_builtins(report.confusion + explanation.confusion),
        "tables": msgspec.to_builtins(explanation.tables),
        "unit": explanation.unit,
        "basis": explanation.basis,
        "outcomes": explanation.marks.totals(),
    }


def write(report: Report, metric: str, file: IO[bytes]) -> None:
    """`metric` is the figure whose resamples are kept for each class, or failing that the classes' first."""
    assert report.explanation
    explanation = report.explanation
    figure = metric if metric in report.class_draws else next(iter(report.class_draws), "")
    documents = {"details": details_of(report) | {"format": FORMAT, "figure": figure}, "images": report.images["image"]}
    arrays: dict[str, Any] = {name: np.frombuffer(msgspec.json.encode(it), np.uint8) for name, it in documents.items()}
    np.savez(
        file,
        allow_pickle=False,
        **arrays,
        **explanation.marks.columns,
        wrongness=explanation.wrongness,
        image_classes=explanation.image_classes,
        class_draws=report.class_draws.get(figure, np.zeros((0, 0))).astype(np.float32),
        picture_start=np.cumsum([0, *map(len, explanation.pictures)]),
    )
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo("pictures"), b"".join(explanation.pictures))


class StoredEvidence:
    def __init__(self, path: Path) -> None:
        self.path = path

    def _read(self, *names: str) -> list[NDArray[Any]]:
        with np.load(self.path) as arrays:
            return [arrays[name] for name in names]

    @cached_property
    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = msgspec.json.decode(self._read("details")[0].data)
        if details["format"] > FORMAT:
            raise Refused("This evidence was written by a newer Flawboard. Upgrade to read it.")
        return details

    @cached_property
    def images(self) -> list[str]:
        return msgspec.json.decode(self._read("images")[0].data, type=list[str])

    @cached_property
    def marks(self) -> Marks:
        with np.load(self.path) as arrays:  # Release 0.1.0 kept no `taken_for`.
            return Marks.of(**{column.name: arrays[column.name] for column in fields(Marks) if column.name in arrays})

    @cached_property
    def image_classes(self) -> NDArray[np.int64]:
        with np.load(self.path) as arrays:  # Release 0.1.0 kept none.
            return np.asarray(arrays.get("image_classes", np.zeros((0, 2), np.int64)))

    def class_name(self, category: int) -> str:
        return self.details["classes"][category]["name"] if category >= 0 else ""

    @cached_property
    def wrongness(self) -> NDArray[np.float64]:
        return self._read("wrongness")[0]

    @cached_property
    def class_draws(self) -> NDArray[np.float32]:
        return self._read("class_draws")[0]

    @cached_property
    def _picture_start(self) -> NDArray[np.int64]:
        return self._read("picture_start")[0]

    def has_picture(self, image: int) -> bool:
        return bool(self._picture_start[image + 1] > self._picture_start[image])

    def picture(self, image: int) -> Picture:
        start, stop = self._picture_start[image : image + 2].tolist()
        with zipfile.ZipFile(self.path) as archive, archive.open("pictures") as pictures:
            pictures.seek(start)
            picture: Picture = msgspec.msgpack.decode(pictures.read(stop - start), type=Picture)
        return picture

    @cached_property
    def overlay_kind(self) -> str:
        """What the pictures show. Empty if there are none."""
        pictured = np.flatnonzero(np.diff(self._picture_start))
        return self.picture(int(pictured[0])).kind if len(pictured) else ""

    def worst_first(
        self, outcome: str = "", name: str = "", contact: str = "", subset: str = ""
    ) -> tuple[NDArray[np.int64], Marks]:
        """The images with such marks, those with the most first, and the marks. Without a filter, every image."""
        marks = self.marks
        within = np.array(
            [image.startswith(under(subset, "")) for image in self.images] if subset else [True] * len(self.wrongness)
        )
        chosen = within[marks.image]
        if outcome:
            chosen &= marks.outcome == list(OUTCOMES).index(outcome)
        if name:
            named = [at for at, row in enumerate(self.details["classes"]) if row["name"] == name]
            image, category = self.image_classes.T
            chosen &= np.isin(marks.category, named) | np.isin(marks.image, image[np.isin(category, named)])
        if contact:
            placed = (marks.category >= 0) | (marks.outcome != FALSE_ALARM)  # A good part that is flagged has no place.
            chosen &= placed & (marks.border == (contact == "border"))
        matching = marks.where(chosen)
        if not (outcome or name or contact):
            images = np.flatnonzero(within)
            return images[np.argsort(-self.wrongness[images], kind="stable")], matching
        counted = matching if outcome else matching.where(matching.outcome != FOUND)
        amounts = np.bincount(counted.image, counted.amount, len(within))
        images = np.unique(matching.image).astype(np.int64)
        return images[np.lexsort((-self.wrongness[images], -amounts[images]))], matching
