"""A report's evidence as one file of arrays, of which a page reads only those that it needs."""

import zipfile
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.explaining.marks import FALSE_ALARM, OUTCOMES, Marks
from flawboard_eval.io.names import under
from flawboard_eval.refusals import Refused
from flawboard_eval.report import Report

FORMAT = 1


def details_of(report: Report) -> dict[str, Any]:
    """What a report page shows beyond the metrics."""
    assert report.explanation
    explanation = report.explanation
    return {
        "classes": report.classes,
        "curves": report.curves,
        "confusion": report.confusion + explanation.confusion,
        "tables": explanation.tables,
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
        return Marks(*self._read(*(column.name for column in fields(Marks))))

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

    def picture(self, image: int) -> bytes:
        start, stop = self._picture_start[image : image + 2].tolist()
        with zipfile.ZipFile(self.path) as archive, archive.open("pictures") as pictures:
            pictures.seek(start)
            return pictures.read(stop - start)

    def worst_first(
        self, outcome: str = "", name: str = "", contact: str = "", subset: str = ""
    ) -> tuple[NDArray[np.int64], Marks]:
        """The images with such marks, the most wrong first, and those marks. Without a filter, every image."""
        marks = self.marks
        within = np.array(
            [image.startswith(under(subset, "")) for image in self.images] if subset else [True] * len(self.wrongness)
        )
        chosen = within[marks.image]
        if outcome:
            chosen &= marks.outcome == list(OUTCOMES).index(outcome)
        if name:
            chosen &= np.isin(
                marks.category, [at for at, row in enumerate(self.details["classes"]) if row["name"] == name]
            )
        if contact:
            placed = (marks.category >= 0) | (marks.outcome != FALSE_ALARM)  # A good part that is flagged has no place.
            chosen &= placed & (marks.border == (contact == "border"))
        images = np.unique(marks.image[chosen]) if outcome or name or contact else np.flatnonzero(within)
        return images[np.argsort(-self.wrongness[images], kind="stable")].astype(np.int64), marks.where(chosen)
