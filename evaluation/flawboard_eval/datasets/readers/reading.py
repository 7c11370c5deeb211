"""What the reading of all subsets shares: the files, the findings, and which splits are worth reading."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import VISIBLE, Sample, split_named
from flawboard_eval.datasets.readers.assigning import Patterns
from flawboard_eval.datasets.readers.inventory import Inventory
from flawboard_eval.io.images import upright_size
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused


@dataclass
class Reading:
    inventory: Inventory
    patterns: Patterns
    wanted: str | None
    skipped: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    orphans: set[Entry] = field(default_factory=set)

    def wants(self, splits: Iterable[str]) -> set[str]:
        """Those of the splits that are worth reading."""
        present = set(splits)
        wanted = present & {self.wanted, split_named(self.wanted or "")} or present
        self.skipped |= present - wanted
        return wanted

    def measure(self, samples: list[Sample]) -> list[Sample]:
        """Fill in the sizes that the labels do not give, from the images' headers."""

        def measured(sample: Sample) -> Sample | Finding:
            if VISIBLE not in sample.files:
                return Finding.about(sample, "unreadable-labels", "No width and height, and no image to measure.")
            try:
                width, height = upright_size(sample.files[VISIBLE])
            except Refused as error:
                return Finding.about(sample, "unreadable-image", str(error))
            return replace(sample, width=width, height=height)

        samples = list(samples)
        unsized = [at for at, sample in enumerate(samples) if not (sample.width and sample.height)]
        reported = {finding.path for finding in self.findings if finding.blocks} if unsized else set()
        for at, result in zip(unsized, parallel_map(measured, [samples[at] for at in unsized], batch=64), strict=True):
            if isinstance(result, Sample):
                samples[at] = result
            elif result.path not in reported:
                self.findings.append(result)
        return samples

    def note(self, sample: Sample, check: str, detail: str = "", label: str = "") -> None:
        self.findings.append(Finding.about(sample, check, detail, label))

    def orphan(self, file: Entry, detail: str = "") -> None:
        self.orphans.add(file)
        self.findings.append(Finding("orphan-labels", file.path, self.inventory.split_or_whole(file), detail))
