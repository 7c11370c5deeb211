"""The picture of a missed defect, as a report embeds it."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flawboard_eval.decisions.report import DecisionReport

type ImageKey = tuple[str, str]  # Its subset and its name.
type Pictures = Mapping[ImageKey, MissPicture]


@dataclass(frozen=True)
class MissPicture:
    jpeg: bytes  # A thumbnail.
    width: int  # Of the image itself, in whose pixels the boxes are.
    height: int
    boxes: Sequence[Sequence[float]]

    @property
    def address(self) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(self.jpeg).decode()}"


def missed_images(report: DecisionReport) -> set[ImageKey]:
    return {(miss.subset, miss.image) for entry in report.entries for miss in entry.misses}
