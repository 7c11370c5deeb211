"""Label maps: one confusion matrix for each image, pooled under any weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel
from flawboard_eval.scoring.evidence import (
    Cases,
    Details,
    Evidence,
    ImageScores,
    Tally,
    Weights,
    mean_of_defined,
    once_each,
    ratio,
)
from flawboard_eval.scoring.outcomes import FALSE_ALARM, FOUND, MISSED, WRONG_CLASS, Explanation, Marks
from flawboard_eval.tasks.semantic.metrics import class_iou

MOSTLY = 0.8  # An error that takes this share of a class in an image is about a whole defect.
type Cells = NDArray[np.int64]  # (cells, 3): true class, predicted value and pixels, wherever there are any


@kernel
def confusion_cells(
    ends: NDArray[np.uint32], values: NDArray[np.uint8], predicted: NDArray[np.uint8], classes: int
) -> Cells:
    """The truth comes as runs. Its ignored pixels take the row after the classes'."""
    matrix = np.zeros((classes + 1, 256), np.int64)
    start = 0
    for run in range(len(ends)):
        row, stretch = min(values[run], classes), predicted[start : ends[run]]
        start = ends[run]
        # Most of a run is one value. Counting that vectorises, where counting into the matrix does not.
        for low in range(0, len(stretch), 4096):
            block = stretch[low : low + 4096]
            usual, same = block[len(block) // 2], np.uint16(0)
            for at in range(len(block)):
                same = np.uint16(same + (block[at] == usual))
            matrix[row, usual] += same
            for at in range(len(block) if same < len(block) else 0):
                if block[at] != usual:
                    matrix[row, block[at]] += 1
    rows, columns = np.nonzero(matrix)
    cells = np.empty((len(rows), 3), np.int64)
    for at in range(len(rows)):
        cells[at] = rows[at], columns[at], matrix[rows[at], columns[at]]
    return cells


@dataclass(frozen=True)
class SemanticEvidence(Evidence):
    class_names: list[str]
    counts: NDArray[np.float64]  # (3, classes, images): pixels that are right, in the truth, and predicted
    confusion: NDArray[np.int64]  # (classes, classes)
    cells: NDArray[np.int64]  # (n, 4): image, and then as `Cells`
    border: NDArray[np.bool_]  # (2, classes, images) whether the truth, and the prediction, touches the edge
    pictures: list[bytes]

    @classmethod
    def of(
        cls, class_names: list[str], images: list[Cells], border: NDArray[np.bool_], pictures: list[bytes]
    ) -> SemanticEvidence:
        classes, cells = len(class_names), np.concatenate(images)
        image = np.repeat(np.arange(len(images)), list(map(len, images)))[cells[:, 0] < classes]
        true, predicted, pixels = cells[cells[:, 0] < classes].T
        counts, confusion = np.zeros((3, classes, len(images))), np.zeros((classes, classes), np.int64)
        np.add.at(confusion, (true, predicted), pixels)
        for row, (category, amount) in enumerate(
            ((true, pixels * (true == predicted)), (true, pixels), (predicted, pixels))
        ):
            np.add.at(counts[row], (category, image), amount.astype(np.float64))
        return cls(class_names, counts, confusion, np.stack([image, true, predicted, pixels], axis=1), border, pictures)

    def tally(self, weights: Weights | None) -> Tally:
        weights = once_each(self.counts.shape[2]) if weights is None else weights
        right, true, predicted = np.einsum("kci,id->kcd", self.counts, weights.astype(np.float64))
        # A class that only the prediction holds joins the means; otherwise painting doubtful pixels with it would pay.
        present = np.where(true + predicted > 0, 1.0, np.nan)
        classes = {
            "iou": ratio(right, true + predicted - right),
            "precision": np.nan_to_num(ratio(right, predicted)) * present,
            "recall": np.nan_to_num(ratio(right, true)) * present,
            "f1": ratio(2 * right, true + predicted),
        }
        metrics = {
            "miou" if key == "iou" else f"mean_{key}": mean_of_defined(values) for key, values in classes.items()
        }
        metrics["pixel_accuracy"] = ratio(right.sum(axis=0), true.sum(axis=0))
        metrics |= {class_iou(name).key: iou for name, iou in zip(self.class_names, classes["iou"], strict=True)}
        return Tally(metrics, classes | {"pixels": true})

    def cases(self) -> dict[str, Cases]:
        holds = self.counts[1:].any(axis=0)  # (classes, images): in the truth or in the prediction
        cases: dict[str, Cases] = {class_iou(name).key: row for name, row in zip(self.class_names, holds, strict=True)}
        if holds[1:].any():
            cases |= dict.fromkeys(("miou", "mean_precision", "mean_recall", "mean_f1"), holds[1:].any(axis=0))
        return cases

    def image_scores(self) -> ImageScores:
        _, true, predicted = self.counts[:, 1:].sum(axis=1)  # Pixels of any class but the background.
        return ImageScores(np.where(predicted > 0, predicted, -np.inf), true > 0)

    def details(self) -> Details:
        right, true, _ = self.counts.sum(axis=1).astype(np.int64)
        return Details(self.class_names, {"pixels": true, "wrong_pixels": true - right}, [], self.confusion.tolist())

    def explain(self) -> Explanation:
        image, true, predicted, pixels = self.cells[self.cells[:, 1:3].any(axis=1)].T
        outcome = np.select([true == predicted, predicted == 0, true == 0], [FOUND, MISSED, FALSE_ALARM], WRONG_CLASS)
        category = np.where(true > 0, true, predicted)
        of_class = self.counts[np.where(true > 0, 1, 2), category, image]
        marks = Marks.of(
            image,
            outcome,
            category,
            self.border[np.where(true > 0, 0, 1), category, image],
            amount=pixels,
            whole=pixels >= MOSTLY * of_class,
            taken_for=np.where(outcome == WRONG_CLASS, predicted, -1),
        )
        right, total, _ = self.counts.sum(axis=1)
        return Explanation(
            "pixels", "Pixel by pixel.", marks, 1 - np.nan_to_num(ratio(right, total), nan=1), self.pictures
        )
