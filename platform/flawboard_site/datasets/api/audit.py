"""A version's audit, and its list of changes."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from flawboard_site.datasets.models import Audit, Change, RoleExample, Version
from flawboard_site.datasets.scopes import VersionScope, keeps_secrets, owner
from flawboard_site.datasets.selectors import changes
from flawboard_site.datasets.serializers.audit import AuditSerializer, ChangeQuery, ImageChangeSerializer
from flawboard_site.datasets.services import change_lists, hidden_labels
from flawboard_site.files.places import path_of
from flawboard_site.web.actions import action
from flawboard_site.web.errors import Denied
from flawboard_site.web.responses import attachment


@action("GET", allow=keeps_secrets, gives=AuditSerializer)
def get_audit(scope: VersionScope) -> Audit:
    """Get the audit: the roles of the files, the findings, the options of the import, and what changed."""
    _require_list(scope.version)
    return get_object_or_404(Audit, version=scope.version)


@action("GET", allow=owner, media="image/jpeg", throttled=False)
def get_role_example(scope: VersionScope) -> HttpResponse:
    """Get the thumbnail of a file that the audit names as an example of its folder."""
    examples = RoleExample.objects.filter(audit__version=scope.version)
    example = scope.get_or_404("example", examples, position=scope.kwargs["example"])
    return HttpResponse(path_of(example.thumbnail_id).read_bytes(), "image/jpeg")


@action("GET", allow=keeps_secrets, gives=ImageChangeSerializer, many=True)
def list_changes(scope: VersionScope, data: ChangeQuery) -> QuerySet[Change]:
    """List the images that differ from the version before."""
    rows = _changes(scope, data)
    for split in changes.splits_in(rows):
        hidden_labels.record_viewing(scope.viewer, split, "the list of changes")
    return rows


@action("GET", allow=keeps_secrets, media="text/csv")
def export_changes(scope: VersionScope, data: ChangeQuery) -> HttpResponse:
    """Download the list of changes as CSV."""
    rows = _changes(scope, data)
    name = f"{scope.version.dataset.slug}-v{scope.version.number}-changes.csv"
    for split in changes.splits_in(rows):
        hidden_labels.record_download(scope, split, name)
    return attachment(changes.as_csv(rows), name, "text/csv; charset=utf-8")


def _changes(scope: VersionScope, query: ChangeQuery) -> QuerySet[Change]:
    version = scope.version
    if not version.is_imported:  # An empty list would say that nothing has changed.
        raise Denied(f"This version is {version.status}. Its changes are listed once it is ready to be published.")
    _require_list(version)
    return changes.changes_of(version, query.kind)


def _require_list(version: Version) -> None:
    if not change_lists.ensure_listed(version):
        raise Denied("This version's changes are being listed. Try again in a few minutes.")
