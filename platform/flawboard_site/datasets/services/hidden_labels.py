"""Logging who gets labels that are still secret. For any other split, nothing is logged."""

from datetime import timedelta

from django.utils import timezone

from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import events
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Split
from flawboard_site.events.services import record

VISIT = timedelta(hours=1)
GALLERY = "the gallery"


def record_download(scope: ViewerScope, split: Split, file_name: str) -> None:
    """Each request for a file that holds the split's labels, even for a part of it. HEAD gets none of the file."""
    if split.secret and scope.request.method != "HEAD":
        record(events.LABELS_DOWNLOADED, split, actor=scope.user, details={"file": file_name})


def record_viewing(viewer: Viewer, split: Split, place: str) -> None:
    """Pages and scripts get labels image by image, so one line stands for a whole visit to that `place`."""
    if not split.secret or not sees_labels(viewer, split):
        return
    user = viewer.require_user()
    details = {**split.event_subject().names, "in": place}
    recent = split.version.dataset.events.filter(
        kind=events.LABELS_VIEWED.kind,
        actor=user,
        created_at__gte=max(timezone.now() - VISIT, split.version.created_at),
    )
    if details not in recent.values_list("details", flat=True):
        record(events.LABELS_VIEWED, split, actor=user, details=details)
