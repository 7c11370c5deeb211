"""Deleting files that nothing needs, and never one that an import or a backup is still at."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from flawboard_site.files import places
from flawboard_site.files.models import Hold, StoredFile, Upload
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import IMPORT

UNUSED_FOR = timedelta(days=1)


def referred_to() -> Q:
    uses = Q(pk=None)
    for relation in StoredFile._meta.get_fields(include_hidden=True):
        if relation.one_to_many and isinstance(model := relation.related_model, type) and relation.remote_field:
            uses |= Q(Exists(model._default_manager.filter(**{relation.remote_field.name: OuterRef("pk")})))
    return uses


def _held() -> bool:
    return Hold.objects.filter(until__gt=timezone.now()).exists()


@transaction.atomic
def forget_abandoned(sha256: str) -> None:
    """Delete an abandoned upload's file at once, or uploading and abandoning in turn would fill the disk.

    Whoever else brings the same bytes has an upload that names them, before they are stored.
    """
    file = StoredFile.objects.select_for_update().filter(pk=sha256).first()
    if file is None or _held():
        return
    brought_again = Upload.objects.filter(sha256=sha256, size=file.size, received=file.size).exists()
    if not brought_again and not StoredFile.objects.filter(referred_to(), pk=sha256).exists():
        file.delete()
        places.remove(sha256)


def forget_unused() -> None:
    before = timezone.now() - UNUSED_FOR
    unused: QuerySet[StoredFile] = StoredFile.objects.filter(~referred_to(), used_at__lt=before)
    # An import that died leaves files without rows. They get rows, so that they are deleted under the same lock.
    if not Job.objects.filter(kind=IMPORT.name, finished_at=None).exists():
        strays = set(places.older_than((before - UNUSED_FOR).timestamp())).difference(
            StoredFile.objects.values_list("pk", flat=True)
        )
        StoredFile.objects.bulk_create([StoredFile(sha256, 0, before) for sha256 in strays], ignore_conflicts=True)
    for sha256 in list(unused.values_list("pk", flat=True)):
        with transaction.atomic():
            if not _held() and (file := unused.select_for_update().filter(pk=sha256).first()):
                file.delete()
                places.remove(sha256)
