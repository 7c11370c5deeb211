"""Everything that a score depends on, apart from the submitted file."""

import hashlib
import json
from dataclasses import dataclass

from flawboard_eval import SCORER_VERSION
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.task import TASKS
from flawboard_site.challenges.models import StoredOptions, Track, mean_rank_in, worst_slice_in
from flawboard_site.datasets.models import Split


@dataclass(frozen=True)
class ScoringConfig:
    split: Split
    task: str
    metric: str
    options: StoredOptions

    @classmethod
    def of(cls, track: Track, split: Split) -> ScoringConfig:
        return cls(split, track.task, track.metric, track.options)

    @property
    def subset_names(self) -> list[str]:
        """Those that are scored."""
        chosen = self.options.get("subsets")
        names = [subset.name for subset in self.split.version.subsets]
        return [name for name in names if name in chosen] if chosen and isinstance(chosen, list) else names

    @property
    def ranking(self) -> Metric:
        return self._metric(self.metric)

    @property
    def mean_rank_metrics(self) -> list[Metric]:
        return [self._metric(key) for key in mean_rank_in(self.options)]

    def _metric(self, key: str) -> Metric:
        metrics = TASKS[self.task].metrics(self.split.version.subsets, worst_slice_in(self.options))
        if key not in metrics:
            raise Refused(f"Version {self.split.version.number} has no metric called {key}.")
        return metrics[key]

    @property
    def key(self) -> str:
        """Stored evaluations are found by it, so what it hashes, and how, must stay as it is."""
        parts = (self.split.truth_hash, self.task, self.metric, self.options, SCORER_VERSION)
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
