"""What a version's audit shows beside its findings."""

from collections.abc import Mapping

from django.db.models import QuerySet
from django.urls import reverse
from msgspec.structs import asdict

from flawboard_eval.datasets.roles import FolderRole
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import events
from flawboard_site.datasets.access import owns
from flawboard_site.datasets.models import Audit, Version
from flawboard_site.events.models import Event
from flawboard_site.events.selectors import audit_log

FOR_OWNERS = (events.LABELS_DOWNLOADED.kind, events.LABELS_VIEWED.kind)  # They name other challenges' organizers.


class RoleRow(FolderRole, frozen=True):
    thumbnails: dict[str, str]  # The address of each example that has one.


def thumbnail_addresses(viewer: Viewer, audit: Audit) -> dict[str, str]:
    """By the file's path. Only owners get any."""
    version = audit.version
    if not owns(viewer, version.dataset):
        return {}
    return {
        path: reverse("api:get_role_example", args=[version.dataset.slug, version.number, position])
        for path, position in audit.examples.values_list("path", "position")
    }


def role_rows(audit: Audit, addresses: Mapping[str, str]) -> list[RoleRow]:
    rows = []
    for folder in audit.folder_roles:
        thumbnails = {path: addresses[path] for path in folder.examples if path in addresses}
        rows.append(RoleRow(**asdict(folder), thumbnails=thumbnails))
    return rows


def version_log(viewer: Viewer, version: Version) -> QuerySet[Event]:
    """The lines of the dataset's log that are about this version, newest first."""
    log = audit_log(version.dataset.events.all()).filter(
        details__version=str(version.number),
        created_at__gte=version.created_at,  # A discarded draft may have had its number.
    )
    return log if owns(viewer, version.dataset) else log.exclude(kind__in=FOR_OWNERS)
