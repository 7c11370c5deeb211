"""The ways in which a truth's parts can be sliced. Each is worked out once, for all the entries that are scored."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets import slices
from flawboard_eval.datasets.appearance import grey_levels
from flawboard_eval.datasets.model import VISIBLE, Dataset, Sample
from flawboard_eval.io.photos import decode_photo, without_alpha
from flawboard_eval.io.tree import open_tree
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.evidence import Cohort
from flawboard_eval.scoring.slicing import Division


class Columns:
    def __init__(self, dataset: Dataset, cohorts: Sequence[Cohort], source: Path | None) -> None:
        self._samples = dataset.samples
        self._findings = dataset.findings
        self._source = source
        self._parts: dict[str, dict[int, Cohort]] = defaultdict(dict)
        for index, cohort in enumerate(cohorts):
            self._parts[cohort.part][index] = cohort
        self._divisions: dict[tuple[str, tuple[str, ...] | None], list[Division]] = {}
        self._ranked: dict[tuple[str, str], Division] = {}

    def divisions(self, part: str, names: Sequence[str] | None) -> list[Division]:
        """By each of the columns that a user named. With None, by all that are worth showing.

        The bins are those of the whole split, so that the parts' slices can be set side by side.
        """
        key = (part, None if names is None else tuple(names))
        if key not in self._divisions:
            if names is None:
                of_part = (partition.only(self._indices(part)) for partition in slices.usual_partitions(self._samples))
                partitions = [partition for partition in of_part if len(partition.values) > 1]
            else:
                partitions = [self._partition(part, name) for name in dict.fromkeys(names)]
            self._divisions[key] = [Division.of(partition, self._parts[part]) for partition in partitions]
        return self._divisions[key]

    def ranked(self, part: str, name: str) -> Division:
        """Teams see the score, so its bins come from this part alone and tell nothing of another.

        A split that lacks the column, as one for practice may, is a single slice.
        """
        if (part, name) not in self._ranked:
            partition = slices.ranked_partition(self._images(part), slices.column_key(name))
            self._ranked[part, name] = Division.of(partition, self._parts[part])
        return self._ranked[part, name]

    def require_ranked(self, name: str) -> None:
        column = self._named(name)
        for part in self._parts:
            slices.require_ranked_slices(self._images(part), column, "the truth")

    def _partition(self, part: str, name: str) -> slices.Partition:
        column = self._named(name)
        partition = slices.partition(self._samples, column).only(self._indices(part))
        if len(partition.values) > slices.MOST_VALUES:
            count = len(partition.values)
            raise Refused(f"“{brief(name)}” has {count:,} values; the limit is {slices.MOST_VALUES:,} slices a column.")
        return replace(partition, column=name)

    def _named(self, name: str) -> str:
        columns = slices.columns_of(self._samples)
        has_photos = self._source is not None and all(VISIBLE in sample.files for sample in self._samples)
        unmeasured = [slices.BRIGHTNESS] * (has_photos and slices.BRIGHTNESS not in columns)
        column = slices.column_named(name, columns + unmeasured, self._findings)
        if column in unmeasured:
            self._measure_brightness()
        return column

    def _measure_brightness(self) -> None:
        assert self._source
        with open_tree(self._source) as entries:
            files = {entry.path: entry for entry in entries}

            def measured(sample: Sample) -> Sample:
                file = files[sample.files[VISIBLE].path]
                levels = grey_levels(without_alpha(decode_photo(file.read(), file)))
                return replace(sample, brightness=levels.mean[0])

            self._samples = list(parallel_map(measured, self._samples, batch=4))

    def _indices(self, part: str) -> NDArray[np.int64]:
        return np.concatenate([cohort.images for cohort in self._parts[part].values()])

    def _images(self, part: str) -> list[Sample]:
        return [self._samples[image] for image in self._indices(part).tolist()]
