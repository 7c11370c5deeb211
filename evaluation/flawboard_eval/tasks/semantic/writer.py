"""A model's label maps as PNG files of class indices."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.model import Category, Sample, Subset
from flawboard_eval.io.photos import as_png
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.sketches import Sketch
from flawboard_eval.scoring.writing import Output, PredictionWriter, one_for_each_pixel, required


class LabelMapWriter(PredictionWriter[NDArray[np.uint8]]):
    keys = ("label_map",)

    def classes(self, subset: Subset) -> list[Category]:
        return [subset.background, *subset.classes]

    def check(self, output: Output, sample: Sample) -> NDArray[np.uint8]:
        values = one_for_each_pixel(required(output, "label_map"), "label_map", sample)
        classes = self.classes(self.subsets[sample.subset])
        has_fractions = values.dtype.kind == "f" and (values % 1).any()
        if values.min() < 0 or values.max() >= len(classes) or has_fractions:
            table = some((f"{index} {category.name}" for index, category in enumerate(classes)), 20)
            span = f"{values.min():g} to {values.max():g}"
            raise Refused(f"`label_map` holds values from {span}. Return the index of each pixel's class ({table}).")
        return values.astype(np.uint8, copy=False)

    def write(self, prediction: NDArray[np.uint8], sample: Sample) -> None:
        self.write_picture(sample, ".png", as_png(Image.fromarray(prediction)))

    def sketch(self, prediction: NDArray[np.uint8], sample: Sample) -> Sketch:
        classes = self.classes(self.subsets[sample.subset])
        shares = np.bincount(prediction.ravel()) / prediction.size
        found = [f"{classes[index].name} {share:.1%}" for index, share in enumerate(shares) if index and share]
        return Sketch(some(found) or f"only {classes[0].name}", tint=prediction > 0)
