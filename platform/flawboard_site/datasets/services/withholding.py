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
    _update_flags(Split.objects.all())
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
    _update_flags(version.splits.all())


def marked_namesakes(split: Split) -> QuerySet[Split]:
    """The marked splits of its name, in all of its dataset's versions."""
    namesakes = Split.objects.filter(version__dataset=split.version.dataset_id, name=split.name)
    return namesakes.filter(marked_at__isnull=False)


@transaction.atomic
def lift(split: Split, actor: User) -> Split:
    """For an owner of the dataset. Marks that other splits or datasets have put on the same pictures stay."""
    marked = list(marked_namesakes(split))
    if not marked and split.withheld:
        raise Denied(f"`{split.name}` is withheld because another split has some of its images. Lift the mark there.")
    if not marked:
        raise Denied(f"The images of `{split.name}` are not withheld.")
    marked_namesakes(split).update(marked_at=None, handed_out=True)
    for lifted in marked:
        record(events.WITHHOLDING_LIFTED, lifted, actor=actor)
    _update_flags(Split.objects.all())
    split.refresh_from_db()
    return split


def _update_flags(splits: QuerySet[Split]) -> None:
    holding = withheld.splits_holding(withheld.marked_keys(), Image.objects.filter(split__in=splits))
    holding.update(splits.filter(marked_at__isnull=False).values_list("pk", flat=True))
    newly_withheld = splits.filter(withheld=False, pk__in=holding)
    _delete_archives(newly_withheld)
    newly_withheld.update(withheld=True)
    splits.filter(withheld=True).exclude(pk__in=holding).update(withheld=False)


def _delete_archives(splits: QuerySet[Split]) -> None:
    """A link that a bucket has signed asks nobody, and so would work for as long as its file is there."""
    archives = Package.objects.filter(split__in=splits, file__isnull=False)
    for sha256 in archives.values_list("file", flat=True):
        transaction.on_commit(partial(cleaning.forget_abandoned, sha256), robust=True)
    archives.delete()
