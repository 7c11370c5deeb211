"""The list of changes: one line for each image that differs from the version before."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from flawboard_eval.datasets.changes import describe, label_change
from flawboard_eval.datasets.model import DECOY, RANGE, THERMAL, Sample
from flawboard_eval.datasets.splitting.history import IDENTITIES
from flawboard_eval.io.names import under
from flawboard_site.datasets.models import Audit, Change, Image, Version
from flawboard_site.datasets.selectors.lineage import pixel_digest
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.web import spreadsheets

Kind = Change.Kind
EXAMPLES = 10
COLUMNS = [
    "image",
    "change",
    "detail",
    *(f"{column}_{side}" for column in ("path", "subset", "split", "name", "labels") for side in ("before", "after")),
]

type Pair = tuple[Image | None, Image | None]


@dataclass(frozen=True)
class Tally:
    count: int
    examples: list[str]


def between(previous: Version, version: Version) -> Iterator[Change]:
    """Unsaved rows, in the order of the images' paths."""
    pairs = _pairs(_images(previous), _images(version))
    for before, after in sorted(pairs, key=lambda pair: next(image.origin for image in reversed(pair) if image)):
        if before and after:
            change = _difference(before, after)
        else:
            image = before or after
            assert image
            detail = f"{'Added to' if after else 'Removed from'} {_place(image)}: {labels_in_short(image)}."
            change = Change(kinds=Kind.ADDED if after else Kind.REMOVED, detail=detail)
        if change.kinds:
            change.version, change.before, change.after = version, before, after
            yield change


def _images(version: Version) -> list[Image]:
    splits = version.splits.all()
    return [image for split in splits for image in split.images.order_by("position").defer("boxes", "traits")]


def _pairs(old: list[Image], new: list[Image]) -> list[Pair]:
    """An image is known as it is for its seat: by its content, or failing that by its path."""
    # Of several identical pictures, the one in the same seat comes first.
    keys: list[Callable[[Image], Hashable]] = [_seat, *(partial(_known_by, identity) for identity in IDENTITIES)]
    pairs: list[Pair] = []
    for key in keys:
        waiting = defaultdict(list)
        for image in old:
            waiting[key(image)].append(image)
        unmatched = []
        for image in new:
            if candidates := waiting.get(key(image)):
                pairs.append((candidates.pop(), image))
            else:
                unmatched.append(image)
        old, new = [image for candidates in waiting.values() for image in candidates], unmatched
    return [*pairs, *((image, None) for image in old), *((None, image) for image in new)]


def _seat(image: Image) -> Hashable:
    return image.identity, image.subset, image.split.name, image.public_id


def _known_by(identity: Callable[[str, str, str], Hashable], image: Image) -> Hashable:
    return identity(image.origin, image.subset, image.identity)


def _difference(before: Image, after: Image) -> Change:
    """Its `kinds` are empty if there is none."""
    change = Change()
    found: list[tuple[str, str]] = []
    if relabelled := label_change(_sample(before), before.table, _sample(after), after.table):
        found.append((Kind.RELABELLED, f"Labels: {relabelled.summary}."))
        change.boxes_before, change.boxes_after = relabelled.boxes_before, relabelled.boxes_after
    if before.identity != after.identity:
        found.append((Kind.REPLACED, "The photo is another."))
    elif before.visible_id == after.visible_id and before.as_stored != after.as_stored:
        found.append((Kind.REPLACED, f"Its orientation tag is now {'ignored' if after.as_stored else 'obeyed'}."))
    frames = {THERMAL: (before.thermal_id, after.thermal_id), RANGE: (before.range_id, after.range_id)}
    for layer, (old_file, new_file) in frames.items():
        if how := _frame_change(old_file, new_file):
            found.append((Kind.FRAME_CHANGED, f"The {layer} frame was {how}."))
            change.frame = layer
    if _place(before) != _place(after):
        found.append((Kind.MOVED, f"Moved from {_place(before)} to {_place(after)}."))
    elif before.name != after.name and not found:  # A folder's name can be the label, and then follows it.
        found.append((Kind.RENAMED, f"Renamed from {before.name} to {after.name}."))
    change.kinds = " ".join(dict.fromkeys(kind for kind, _ in found))
    change.detail = " ".join(sentence for _, sentence in found)
    return change


def _sample(image: Image) -> Sample:
    return Sample(image.subset, image.split.name, image.name, None, image.width, image.height, labels_of(image))


def _frame_change(old_file: str | None, new_file: str | None) -> str:
    if old_file == new_file:
        return ""
    if old_file is None or new_file is None:
        return "added" if new_file else "removed"
    return "" if pixel_digest(old_file) == pixel_digest(new_file) else "replaced"


def _place(image: Image) -> str:
    is_decoy = image.part == DECOY and image.defective is not None  # One without labels is a decoy by itself.
    return under(image.subset, image.split.name) + " (as a decoy)" * is_decoy


def labels_in_short(image: Image) -> str:
    return describe(labels_of(image), image.table)


def listed(version: Version, kind: str | None = None) -> QuerySet[Change]:
    """Made on first request for a version that was stored without its list."""
    unlisted = Audit.objects.filter(version=version, changes_listed=False)
    if unlisted.exists():
        previous = version.earlier.last()
        rows = list(between(previous, version)) if previous else []
        with transaction.atomic():
            if unlisted.update(changes_listed=True):  # Of two requests at once, one saves.
                Change.objects.bulk_create(rows, batch_size=500)
    # Fetched apart, each split and version is one object, whose class tables are decoded once.
    owners = ("before__split__version__dataset", "after__split__version__dataset")
    rows_of_kind = version.changes.filter(kinds__contains=kind or "")
    return rows_of_kind.select_related("before", "after").prefetch_related(*owners)


def summary(version: Version) -> dict[str, Tally]:
    """How many images changed in each way, with the first few."""
    paths = defaultdict(list)
    rows = listed(version).prefetch_related(None).values_list("kinds", "after__origin", "before__origin")
    for kinds, new_path, old_path in rows:
        for kind in kinds.split():
            paths[kind].append(new_path or old_path)
    return {kind: Tally(len(paths[kind]), paths[kind][:EXAMPLES]) for kind in Kind.values if kind in paths}


def as_csv(version: Version, kind: str | None) -> str:
    def facts(image: Image | None) -> tuple[str, ...]:
        return (
            (image.origin, image.subset, image.split.name, image.name, labels_in_short(image)) if image else ("",) * 5
        )

    def row(change: Change) -> list[str]:
        columns = zip(facts(change.before), facts(change.after), strict=True)
        return [change.path, change.kinds, change.detail, *(cell for pair in columns for cell in pair)]

    return spreadsheets.for_spreadsheets(COLUMNS, map(row, listed(version, kind).iterator(500)))
