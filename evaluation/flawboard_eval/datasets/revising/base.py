"""The published version that a revision starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from flawboard_eval.datasets.audit.descriptors import Descriptor
from flawboard_eval.datasets.audit.inspection import Inspection, StoreFile, inspect
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import Dataset, Sample
from flawboard_eval.kernels import parallel_map
from flawboard_eval.progress import Progress
from flawboard_eval.refusals import Refused


@dataclass(frozen=True)
class Base:
    dataset: Dataset  # All its splits, under public names, and with their hidden labels.
    origins: dict[str, str]  # From a sample's path to its path in the files that were first imported.
    as_stored: set[str]  # The paths whose orientation tag is ignored.
    hidden: set[str]  # Splits.
    ranked: str

    @cached_property
    def by_path(self) -> dict[str, Sample]:
        return {sample.path: sample for sample in self.dataset.samples}

    def inspect(
        self, samples: Sequence[Sample], keep: StoreFile | None, descriptor: Descriptor, progress: Progress
    ) -> dict[str, Inspection]:
        """Those of its images, by path. Their labels may be new."""

        def inspect_stored(sample: Sample) -> Inspection | Finding:
            return inspect(sample, keep, descriptor, upright=sample.path not in self.as_stored)

        inspections = {}
        for sample, found in zip(samples, parallel_map(inspect_stored, samples, batch=4), strict=True):
            if isinstance(found, Finding):
                raise Refused(f"{sample.path} of the version before cannot be read. {found.detail}")
            inspections[sample.path] = found
            progress("Reading images", len(inspections), len(samples))
        return inspections
