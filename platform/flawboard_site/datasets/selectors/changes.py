"""Reading the list of changes: one line for each image that differs from the version before."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

from django.db.models import Q, QuerySet

from flawboard_eval.datasets.changes import describe
from flawboard_site.datasets.models import Change, Image, Split, Version
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.web import spreadsheets

EXAMPLES = 10
IMAGE_COLUMNS = ("path", "subset", "split", "name", "labels")  # Each comes twice: before and after.


@dataclass(frozen=True)
class ChangeCount:
    count: int
    examples: list[str]


def labels_in_short(image: Image) -> str:
    return describe(labels_of(image), image.table)


def changes_of(version: Version, kind: str | None = None) -> QuerySet[Change]:
    # Fetched apart, each split and version is one object, whose class tables are decoded once.
    shared = ("before__split__version__dataset", "after__split__version__dataset")
    changes = version.changes.filter(kinds__contains=kind or "")
    return changes.select_related("before", "after").prefetch_related(*shared)


def splits_in(changes: QuerySet[Change]) -> QuerySet[Split]:
    """Those whose images are listed, in this version or the one before."""
    listed = Q(pk__in=changes.values("before__split")) | Q(pk__in=changes.values("after__split"))
    return Split.objects.filter(listed).select_related("version__dataset")


def counts_of(version: Version) -> dict[str, ChangeCount]:
    """How many images changed in each way, with the first few."""
    paths = defaultdict(list)
    for kinds, new_path, old_path in version.changes.values_list("kinds", "after__origin", "before__origin"):
        for kind in kinds.split():
            paths[kind].append(new_path or old_path)
    return {kind: ChangeCount(len(paths[kind]), paths[kind][:EXAMPLES]) for kind in Change.Kind.values if kind in paths}


def as_csv(changes: QuerySet[Change]) -> str:
    header = ["image", "change", "detail"]
    for column in IMAGE_COLUMNS:
        header += [f"{column}_before", f"{column}_after"]
    return spreadsheets.for_spreadsheets(header, map(_csv_row, changes.iterator(500)))


def _csv_row(change: Change) -> list[str]:
    pairs = zip(_image_cells(change.before), _image_cells(change.after), strict=True)
    return [change.path, change.kinds, change.detail, *chain.from_iterable(pairs)]


def _image_cells(image: Image | None) -> tuple[str, ...]:
    if image is None:
        return ("",) * len(IMAGE_COLUMNS)
    return image.origin, image.subset, image.split.name, image.name, labels_in_short(image)
