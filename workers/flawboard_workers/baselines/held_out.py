"""Score a model in training on labelled images that it has not learnt from."""

from collections.abc import Callable, Mapping, Sequence

from flawboard_eval.datasets.model import Dataset, Sample
from flawboard_eval.recipes.settings import Settings
from flawboard_eval.scoring.evaluation import Truth, score
from flawboard_workers.baselines.interface import Training, Writer
from flawboard_workers.baselines.prediction_files import write_part
from flawboard_workers.baselines.protocol import Item


class HeldOut[Prediction]:
    def __init__(
        self,
        training: Training[Settings],
        items: Sequence[Item],
        writer: Writer[Prediction],
        options: Mapping[str, object] | None = None,
    ) -> None:
        self._training = training
        self._items = items
        self._writer = writer
        samples = [
            Sample(item.subset, "val", item.name, item.id, item.width, item.height, item.labels) for item in items
        ]
        self._truth = Truth(
            Dataset("", [training.subset], samples), training.task, training.task.options(options or {})
        )

    def score(self, predict: Callable[[Item], Prediction]) -> float | None:
        """By the task's default metric. None where that is undefined."""
        training = self._training
        file = training.folder / "validation.zip"
        predictions = ((item, predict(item)) for item in self._items)
        write_part(self._writer(predictions, training.subset, training.subset), file)
        return score(self._truth, file, resamples=0).metrics[training.task.default_metric.key]
