"""Making the list of changes: one line for each image that differs from the version before."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from itertools import chain

from flawboard_eval.datasets.changes import label_change
from flawboard_eval.datasets.model import DECOY, RANGE, THERMAL, Sample
from flawboard_eval.datasets.slices import NO_VALUE
from flawboard_eval.datasets.splitting.history import IDENTITIES
from flawboard_eval.io.names import under
from flawboard_eval.refusals import some
from flawboard_site.datasets.models import Audit, Change, Image, Version
from flawboard_site.datasets.selectors.changes import labels_in_short
from flawboard_site.datasets.selectors.lineage import pixel_digest
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job

Kind = Change.Kind

type Pair = tuple[Image | None, Image | None]


def ensure_listed(version: Version) -> bool:
    """A version that was stored without its list gets one when it is first asked for. False until then."""
    if not Audit.objects.filter(version=version, changes_listed=False).exists():
        return True
    previous = version.earlier.last()
    if previous and Image.objects.large().filter(split__version__in=[previous, version]).exists():
        queue.enqueue_unless_pending(queue.LIST_CHANGES, version.pk)  # Comparing them decodes frames and masks.
        return False
    _store_list(version, None)
    return True


def list_in_worker(job: Job) -> None:
    _store_list(Version.objects.get(pk=job.subject), job)


def _store_list(version: Version, job: Job | None) -> None:
    rows = list(find_changes(version))
    with queue.transaction_under_claim(job, finish=True):
        # Of two at once, one saves.
        if Audit.objects.filter(version=version, changes_listed=False).update(changes_listed=True):
            Change.objects.bulk_create(rows, batch_size=500)


def find_changes(version: Version) -> Iterator[Change]:
    """Unsaved rows, in the order of the images' paths."""
    previous = version.earlier.last()
    if previous is None:
        return
    pairs = _pairs(_images(previous), _images(version))
    for before, after in sorted(pairs, key=lambda pair: _newest(pair).origin):
        if before and after:
            change = _difference(before, after)
        else:
            image = _newest((before, after))
            detail = f"{'Added to' if after else 'Removed from'} {_place(image)}: {labels_in_short(image)}."
            change = Change(kinds=Kind.ADDED if after else Kind.REMOVED, detail=detail)
        if change.kinds:
            change.version = version
            change.before = before
            change.after = after
            yield change


def _newest(pair: Pair) -> Image:
    return next(image for image in reversed(pair) if image)


def _images(version: Version) -> list[Image]:
    images: list[Image] = []
    for split in version.splits.all():
        images += split.images.order_by("position").defer("boxes", "traits")
    return images


def _pairs(old: list[Image], new: list[Image]) -> list[Pair]:
    """An image is known as it is when it keeps its id: by its content, or failing that by its path."""
    # Of several identical pictures, the one with the same split and id comes first.
    keys: list[Callable[[Image], Hashable]] = [_same_id, *(partial(_known_by, identity) for identity in IDENTITIES)]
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
        old = list(chain.from_iterable(waiting.values()))
        new = unmatched
    return [*pairs, *((image, None) for image in old), *((None, image) for image in new)]


def _same_id(image: Image) -> Hashable:
    return image.identity, image.subset, image.split.name, image.public_id


def _known_by(identity: Callable[[str, str, str], Hashable], image: Image) -> Hashable:
    return identity(image.origin, image.subset, image.identity)


def _difference(before: Image, after: Image) -> Change:
    """Its `kinds` are empty if there is none."""
    change = Change()
    found: list[tuple[str, str]] = []
    if relabelled := label_change(_sample(before), before.table, _sample(after), after.table):
        found.append((Kind.RELABELLED, f"Labels: {relabelled.summary}."))
        change.boxes_before = relabelled.boxes_before
        change.boxes_after = relabelled.boxes_after
    if before.identity != after.identity:
        found.append((Kind.REPLACED, "The photo is another."))
    elif before.visible_id == after.visible_id and before.as_stored != after.as_stored:
        found.append((Kind.REPLACED, f"Its orientation tag is now {'ignored' if after.as_stored else 'obeyed'}."))
    frames = {THERMAL: (before.thermal_id, after.thermal_id), RANGE: (before.range_id, after.range_id)}
    for layer, (old_file, new_file) in frames.items():
        if how := _frame_change(old_file, new_file):
            found.append((Kind.FRAME_CHANGED, f"The {layer} frame was {how}."))
            change.frame = layer
    if before.metadata != after.metadata:
        found.append((Kind.METADATA_CHANGED, f"Metadata: {_metadata_change(before.metadata, after.metadata)}."))
    if _place(before) != _place(after):
        found.append((Kind.MOVED, f"Moved from {_place(before)} to {_place(after)}."))
    elif before.name != after.name and not found:  # A folder's name can be the label, and then follows it.
        found.append((Kind.RENAMED, f"Renamed from {before.name} to {after.name}."))
    change.kinds = " ".join(dict.fromkeys(kind for kind, _ in found))
    change.detail = " ".join(sentence for _, sentence in found)
    return change


def _sample(image: Image) -> Sample:
    return Sample(image.subset, image.split.name, image.name, None, image.width, image.height, labels_of(image))


def _metadata_change(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    changed = sorted(column for column in {*old, *new} if old.get(column) != new.get(column))
    return some(f"{column} from {old.get(column, NO_VALUE)} to {new.get(column, NO_VALUE)}" for column in changed)


def _frame_change(old_file: str | None, new_file: str | None) -> str:
    if old_file == new_file:
        return ""
    if old_file is None or new_file is None:
        return "added" if new_file else "removed"
    return "" if pixel_digest(old_file) == pixel_digest(new_file) else "replaced"


def _place(image: Image) -> str:
    is_decoy = image.part == DECOY and image.defective is not None  # One without labels is a decoy by itself.
    return under(image.subset, image.split.name) + " (as a decoy)" * is_decoy
