"""A version's statistics, as far as the viewer may see the labels that they are made from."""

from dataclasses import dataclass

import msgspec

from flawboard_eval.datasets.audit.statistics import SplitComparison, SplitFigures
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Audit, Split, Version


@dataclass(frozen=True)
class VersionStatistics:
    splits: list[Split]
    figures: dict[str, SplitFigures]  # By the split's name. One whose labels are hidden has none.
    comparisons: list[SplitComparison]


def statistics_of(viewer: Viewer, version: Version) -> VersionStatistics:
    splits = list(version.splits.select_related("statistics"))
    figures = {
        split.name: msgspec.convert(split.statistics.figures, SplitFigures)
        for split in splits
        if sees_labels(viewer, split) and hasattr(split, "statistics")
    }
    stored = Audit.objects.filter(version=version).values_list("comparisons", flat=True).first()
    comparisons = msgspec.convert(stored or [], list[SplitComparison])
    shown = [comparison for comparison in comparisons if figures.keys() >= set(comparison.splits)]
    return VersionStatistics(splits, figures, shown)
