"""The board's own figures, during validation."""

import tempfile
from pathlib import Path

from flawboard_eval.comparing.resampling import RESAMPLES
from flawboard_eval.kit.outputs import Outputs
from flawboard_eval.kit.split import Split
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.evaluation import score
from flawboard_eval.scoring.report import Figures, Report


class Metric(Outputs):
    """Call `update` for each batch, `compute` after the last, and `reset` before the next epoch.

    It scores the very file that a `Writer` would make of the same outputs, so there is no second copy of any metric.
    """

    def __init__(self, split: Split) -> None:
        super().__init__(split)
        if all(sample.labels is None for sample in split.dataset.samples):
            raise Refused(f"The labels of `{split.name}` are not open, so only the site can score it. Use a Writer.")

    def compute(self, *, partial: bool = False) -> Figures:
        """Each figure by its key, with None for one that is undefined. `partial` scores just the images that came."""
        return self.report(resamples=0, partial=partial).metrics

    def report(self, resamples: int = RESAMPLES, *, partial: bool = False) -> Report:
        """As `flawboard.score` gives it: with intervals, warnings and the figures of each class."""
        split = self.split
        if not partial or not self._kept:
            self._require_every_image("Merge every process's metric first, or call compute(partial=True).")
        self._is_finished = len(self._kept) == len(split)
        if not self._is_finished:
            split = split.select(position for position, name in enumerate(split.names) if name in self._kept)
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "predictions.zip")
            self._write(file)
            return score(split.truth, file, resamples)
