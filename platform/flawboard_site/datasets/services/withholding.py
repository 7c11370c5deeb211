"""Setting and lifting the mark of withheld images, which `datasets/withheld.py` explains."""

from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.datasets import events, withheld
from flawboard_site.datasets.models import Image, Package, Split, Version
from flawboard_site.datasets.use import dataset_use
from flawboard_site.events.services import record
from flawboard_site.files import cleaning
from flawboard_site.web.errors import Denied


@transaction.atomic
def mark(split: Split, actor: User | None) -> None:
    """Withhold a hidden split's images. An open split has none to withhold."""
    unmarked = Split.objects.filter(pk=split.pk, access=Split.Access.HIDDEN, marked_at=None)
    if not unmarked.exists():
        return
    unmarked.update(marked_at=timezone.now(), handed_out=_was_handed_out(split))
    record(events.IMAGES_WITHHELD, split, actor=actor)
    _withhold_among(Split.objects.filter(version__status=Version.Status.PUBLISHED))
    split.refresh_from_db()


def _was_handed_out(split: Split) -> bool:
    holding = withheld.splits_holding(withheld.keys_of(split.images.all()), Image.objects.all())
    sharing = Split.objects.filter(pk__in=holding)
    if sharing.filter(handed_out=True).exists():
        return True
    return sharing.filter(withheld=False, pk__in=dataset_use().splits_handed_out()).exists()


def apply_to(version: Version, actor: User | None) -> None:
    """As a version is published. A split that continues a marked one is marked, its new and retouched images too."""
    marked = Split.objects.filter(version__in=version.earlier, marked_at__isnull=False)
    for split in version.splits.all():
        before = Image.objects.filter(split__in=marked.filter(name=split.name))
        same_paths = split.images.filter(origin__in=before.values("origin"))
        if same_paths.exists() or withheld.splits_holding(withheld.keys_of(before), split.images.all()):
            mark(split, actor)
    _withhold_among(version.splits.all())


def _marked_namesakes(split: Split) -> QuerySet[Split]:
    """The marked splits of its name, in all of its dataset's versions."""
    namesakes = Split.objects.filter(version__dataset=split.version.dataset_id, name=split.name)
    return namesakes.filter(marked_at__isnull=False)


@transaction.atomic
def lift(split: Split, actor: User) -> Split:
    """For an owner of the dataset. Marks that other splits or datasets have put on the same pictures stay."""
    split.refresh_from_db()
    if not split.withheld:
        raise Denied(f"The images of `{split.name}` are not withheld.")
    marked = list(_marked_namesakes(split))
    keys = withheld.keys_of(Image.objects.filter(split__in=[split, *marked]))
    sharing = Split.objects.filter(pk__in=withheld.splits_holding(keys, Image.objects.all()))
    _marked_namesakes(split).update(marked_at=None, handed_out=True)
    sharing.exclude(pk__in=_holding_marked(sharing)).update(withheld=False)
    split.refresh_from_db()
    if split.withheld and not marked:
        raise Denied(f"`{split.name}` is withheld because another split has some of its images. Lift the mark there.")
    for lifted in marked or [split]:  # Without a mark of its own, it had one from a dataset that is gone.
        record(events.WITHHOLDING_LIFTED, lifted, actor=actor)
    return split


def _holding_marked(splits: QuerySet[Split]) -> set[int]:
    holding = withheld.splits_holding(withheld.marked_keys(), Image.objects.filter(split__in=splits))
    return holding.union(splits.filter(marked_at__isnull=False).values_list("pk", flat=True))


def _withhold_among(splits: QuerySet[Split]) -> None:
    """Only `lift` ever takes the flag away."""
    newly_withheld = splits.filter(withheld=False, pk__in=_holding_marked(splits))
    _delete_archives(newly_withheld)
    newly_withheld.update(withheld=True)


def _delete_archives(splits: QuerySet[Split]) -> None:
    """A link that a bucket has signed asks nobody, and so would work for as long as its file is there."""
    archives = Package.objects.filter(split__in=splits, file__isnull=False)
    for sha256 in archives.values_list("file", flat=True):
        transaction.on_commit(partial(cleaning.forget_abandoned, sha256), robust=True)
    archives.delete()
