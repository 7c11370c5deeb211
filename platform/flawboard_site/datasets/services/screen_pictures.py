"""Large images are drawn for the screen by a worker, split by split, and web processes only send the results.

Anyone who may see a picture can tell whether it has been drawn. A secret split is therefore always drawn in its own
order: drawing first what an organizer looks at would tell which images are defective.
"""

import logging
import time
from collections.abc import Iterable

from django.db.models import Q, QuerySet

from flawboard_eval.refusals import Refused
from flawboard_site.datasets import pictures
from flawboard_site.datasets.models import Image, ScreenPicture, Split, Version
from flawboard_site.datasets.selectors.gallery import frames_of
from flawboard_site.datasets.services.split_rows import BATCH
from flawboard_site.files import places, store
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job

TURN_SECONDS = 3.0  # A job then queues its rest anew, so that downloads and other splits get their turn.
log = logging.getLogger(__name__)


def request_picture(image: Image, layer: str) -> ScreenPicture:
    """Its file is missing for as long as it is being drawn."""
    if not image.screen_pictures.exists():
        _plan([image])
    picture = image.screen_pictures.select_related("file").get(layer=layer)
    if picture.file is None and not picture.unreadable:
        if not image.split.secret and not picture.urgent:
            image.screen_pictures.update(urgent=True)
        _start(image.split_id)
    return picture


def request_all(splits: QuerySet[Split]) -> None:
    """Have whatever these splits lack drawn."""
    unplanned = Image.objects.large().filter(screen_pictures=None).values("split")
    lacking = splits.filter(Q(pk__in=unplanned) | Q(pk__in=_undrawn().values("image__split")))
    for split_id in lacking.values_list("pk", flat=True):
        _start(split_id)


def request_missing() -> None:
    """For versions that an earlier release stored, and after a job has failed. A lost file may be back, too."""
    ScreenPicture.objects.filter(unreadable=True).update(unreadable=False)
    request_all(Split.objects.filter(version__status=Version.Status.PUBLISHED))


def _start(split_id: int) -> None:
    queue.enqueue_unless_pending(queue.DRAW, split_id, Job.Priority.LOW)


def _undrawn() -> QuerySet[ScreenPicture]:
    return ScreenPicture.objects.filter(file=None, unreadable=False)


def _plan(images: Iterable[Image]) -> None:
    rows = []
    for image in images:
        for layer in frames_of(image):
            reading = f"{image.as_stored:d}{image.thermal_in_alpha:d}{image.split.secret:d}"
            source = f"{pictures.file_of(image, layer)} {layer} {reading}"
            rows.append(ScreenPicture(image_id=image.pk, layer=layer, source=source))
    ScreenPicture.objects.bulk_create(rows, batch_size=BATCH, ignore_conflicts=True)


def draw_split(job: Job) -> None:
    """One turn of the work. The split may have been discarded since."""
    large = Image.objects.large().filter(split=job.subject, screen_pictures=None)
    _plan(large.select_related("split").defer("labels", "boxes", "traits").iterator())
    waiting = _undrawn().filter(image__split=job.subject).order_by("-urgent", "image__position", "pk")
    deadline = time.monotonic() + TURN_SECONDS
    while picture := waiting.select_related("image__split").first():
        _draw(picture, job)
        if time.monotonic() > deadline:
            break
    with queue.transaction_under_claim(job, finish=True):
        if waiting.exists():
            _start(job.subject)


def _draw(picture: ScreenPicture, job: Job) -> None:
    twin = ScreenPicture.objects.filter(source=picture.source, file__isnull=False).first()
    try:
        sha256, media_type = (twin.file_id, twin.media_type) if twin else _store_drawn(picture)
    except Refused, FileNotFoundError, places.Damaged:  # One lost file must not hold up the rest of its split.
        log.exception("Image %d cannot be drawn.", picture.image_id)
        sha256, media_type = None, ""
    with queue.transaction_under_claim(job):
        ScreenPicture.objects.filter(pk=picture.pk).update(file=sha256, media_type=media_type, unreadable=not sha256)


def _store_drawn(picture: ScreenPicture) -> tuple[str, str]:
    """Its SHA-256 and media type."""
    drawn = pictures.draw_frame(picture.image, picture.layer)
    sha256 = store.write(drawn.content)
    store.register({sha256: len(drawn.content)})
    return sha256, drawn.media_type
