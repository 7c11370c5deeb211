"""Label maps in a training loop. 0 is the background."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.label_geometry import paint
from flawboard_eval.datasets.model import Labels, Sample
from flawboard_eval.io.resizing import bilinear, nearest
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.adapter import Adapter, Targets
from flawboard_eval.scoring.writing import Output, finite_numbers, grid_over_image


class LabelMapAdapter(Adapter):
    keys = ("label_map", "class_scores")

    def targets(self, labels: Labels, sample: Sample) -> Targets:
        return {"label_map": paint(labels, sample.height, sample.width).astype(np.int64)}

    def key_for(self, array: NDArray[Any], sample: Sample) -> str:
        return "class_scores" if array.dtype.kind == "f" and array.ndim > 2 else "label_map"

    def check(self, output: Output, sample: Sample) -> Any:
        if len(output) != 1:
            raise Refused("Return either `label_map` or `class_scores`.")
        if "label_map" in output:
            grid = grid_over_image(output["label_map"], "label_map", sample)
            label_map = nearest(grid, (sample.height, sample.width))
        else:
            label_map = self._best_classes(finite_numbers(output["class_scores"], "class_scores"), sample)
        return self.writer.check({"label_map": label_map}, sample)

    def _best_classes(self, scores: NDArray[np.number], sample: Sample) -> NDArray[np.uint8]:
        """The scores are resized first, for smooth outlines, and one class at a time."""
        names = self.class_names(self.subsets[sample.subset])
        if scores.shape[:-2] not in ((len(names),), (1, len(names))):
            raise Refused(
                f"`class_scores` has the shape {scores.shape}, but it must be ({len(names)}, height, width), for "
                f"{some(names, 20)}. For a single channel, return the `label_map` that your threshold gives."
            )
        size = (sample.height, sample.width)
        best = np.zeros(size, np.uint8)
        highest = np.full(size, -np.inf)
        for index, plane in enumerate(scores.reshape(len(names), *scores.shape[-2:])):
            resized = bilinear(grid_over_image(plane, "class_scores", sample), size)
            best[resized > highest] = index
            np.maximum(highest, resized, out=highest)
        return best
