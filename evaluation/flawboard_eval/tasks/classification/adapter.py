"""One class for each image, in a training loop. The last class is that of defect-free images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.model import Labels, Sample
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.adapter import Adapter, Targets
from flawboard_eval.scoring.writing import Output, finite_numbers
from flawboard_eval.tasks.classification.truth import class_of


class ClassAdapter(Adapter):
    keys = ("probabilities", "logits")

    def targets(self, labels: Labels, sample: Sample) -> Targets:
        return {"class_index": class_of(labels, self.subsets[sample.subset])}

    def key_for(self, array: NDArray[Any], sample: Sample) -> str:
        return "probabilities"

    def check(self, output: Output, sample: Sample) -> Any:
        if len(output) != 1:
            raise Refused("Return either `probabilities` or `logits`.")
        ((key, given),) = output.items()
        if key == "probabilities" and isinstance(given, dict):
            return self.writer.check({"scores": given}, sample)
        values = finite_numbers(given, key).astype(np.float64)
        names = self.class_names(self.subsets[sample.subset])
        # One too few would be read as lacking the last class, whichever class the model really lacks.
        if values.size != len(names):
            raise Refused(
                f"`{key}` has the shape {values.shape}. Return one for each class, in this order: {some(names, 20)}. "
                "Or return `probabilities` as a dict by name."
            )
        if key == "logits":
            values = np.exp(values - values.max())
            values /= values.sum()
        return self.writer.check({"scores": values}, sample)
