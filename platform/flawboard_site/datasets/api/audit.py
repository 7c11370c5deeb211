"""A version's audit and list of changes, and what its owners decide there."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404

from flawboard_site.datasets import previews
from flawboard_site.datasets.access import keeps_secrets_of
from flawboard_site.datasets.api.content import archive_response
from flawboard_site.datasets.models import Audit, RoleExample, Version
from flawboard_site.datasets.selectors import changes
from flawboard_site.datasets.serializers.audit import AuditOut, ChangeOut, ChangeQuery, FolderIn, LayoutIn, PreviewQuery
from flawboard_site.datasets.serializers.datasets import RemedyIn, VersionOut
from flawboard_site.datasets.services import versions
from flawboard_site.files.places import path_of
from flawboard_site.web.errors import Denied, Forbidden
from flawboard_site.web.responses import BINARY, attachment
from flawboard_site.web.routes import Form, Values, route, to_result
from flawboard_site.web.scope import SPLIT, VERSION, Scope, logged_in, owner


def keeps_secrets(scope: Scope) -> None:
    logged_in(scope)
    if not keeps_secrets_of(scope.viewer, scope.version.dataset):
        raise Forbidden("The audit speaks of hidden labels, so it is for owners and organizers.")


def _about_the_version(scope: Scope) -> Values:
    return {"subject": f"{scope.version.dataset.title}, version {scope.version.number}"}


@route("GET", f"{VERSION}audit/", allow=keeps_secrets, gives=AuditOut)
def get_audit(scope: Scope, values: Values) -> Audit:
    """Get the audit: the roles of the files, the findings, the options of the import, and what changed."""
    return get_object_or_404(Audit, version=scope.version)


@route("GET", f"{VERSION}audit/examples/<int:example>/", allow=owner, media="image/jpeg", throttled=False)
def get_role_example(scope: Scope, values: Values) -> HttpResponse:
    """Get the thumbnail of a file that the audit names as an example of its folder."""
    examples = RoleExample.objects.filter(audit__version=scope.version)
    example = scope.one("example", examples, position=scope.names["example"])
    return HttpResponse(path_of(example.thumbnail_id).read_bytes(), "image/jpeg")


@route("POST", f"{VERSION}remedy/", allow=owner, takes=RemedyIn, gives=VersionOut, form=Form(to_result, button="Apply"))
def remedy_version(scope: Scope, values: Values) -> Version:
    """Remedy a finding, and import again."""
    return versions.remedy(scope.version, scope.user, **values)


@route("POST", f"{VERSION}roles/", allow=owner, takes=FolderIn, gives=VersionOut, form=Form(to_result, button="Apply"))
def settle_folder(scope: Scope, values: Values) -> Version:
    """Say what a folder's unexplained pictures are, and import again."""
    return versions.settle_folder(
        scope.version, scope.user, values.get("folder", ""), values["role"], values.get("reason") or None
    )


def _layout_in_use(scope: Scope) -> Values:
    """An import that failed has no audit, and then the file that it was given is the one to mend."""
    followed = Audit.objects.filter(version=scope.version).values_list("layout_file", flat=True).first()
    return {"layout_file": followed or scope.version.plan.get("layout_file", "")}


@route(
    "POST",
    f"{VERSION}layout/",
    allow=owner,
    takes=LayoutIn,
    gives=VersionOut,
    form=Form(to_result, button="Import again", initial=_layout_in_use, context=_about_the_version),
)
def edit_layout(scope: Scope, values: Values) -> Version:
    """Edit the layout file.

    The draft is imported again as the file says. It takes the place of the choices made for single folders.
    """
    return versions.follow_layout(scope.version, scope.user, values["layout_file"])


@route("GET", f"{VERSION}changes/", allow=keeps_secrets, takes=ChangeQuery, gives=ChangeOut, many=True)
def list_changes(scope: Scope, values: Values) -> Any:
    """List the images that differ from the version before."""
    _require_imported(scope.version)
    return changes.listed(scope.version, values.get("kind"))


@route("GET", f"{VERSION}changes/export/", allow=keeps_secrets, takes=ChangeQuery, media="text/csv")
def export_changes(scope: Scope, values: Values) -> HttpResponse:
    """Download the list of changes as CSV."""
    _require_imported(scope.version)
    name = f"{scope.version.dataset.slug}-v{scope.version.number}-changes.csv"
    return attachment(changes.as_csv(scope.version, values.get("kind")), name, "text/csv; charset=utf-8")


@route("GET", f"{SPLIT}preview/", allow=owner, takes=PreviewQuery, media=BINARY)
def download_preview(scope: Scope, values: Values) -> HttpResponseBase:
    """Download a few images of a split exactly as participants get them, even from a draft.

    For a large split the answer is 202 until the archive is made.
    """
    if scope.version.status not in previews.READY:
        raise Denied(f"A version that is {scope.version.status} has nothing to show yet.")
    return archive_response(scope, previews.package_of(scope.split, values.get("layout")))


@route(
    "POST",
    f"{VERSION}withdraw/",
    allow=owner,
    gives=VersionOut,
    form=Form(to_result, button="Withdraw", context=_about_the_version),
)
def withdraw_version(scope: Scope, values: Values) -> Version:
    """Withdraw the downloads and the gallery.

    From now on, only owners and organizers get this version's images, archives and sample submissions. Boards and
    entries stay, and so do the copies that people already have. You can reinstate it later.
    """
    return versions.set_withdrawn(scope.version, scope.user, withdrawn=True)


@route(
    "POST",
    f"{VERSION}reinstate/",
    allow=owner,
    gives=VersionOut,
    form=Form(to_result, button="Reinstate", context=_about_the_version),
)
def reinstate_version(scope: Scope, values: Values) -> Version:
    """Reinstate the downloads and the gallery.

    Participants get this version's images, archives and sample submissions again.
    """
    return versions.set_withdrawn(scope.version, scope.user, withdrawn=False)


def _require_imported(version: Version) -> None:
    """An empty list would say that nothing has changed."""
    if version.status not in (Version.Status.READY, Version.Status.PUBLISHED):
        raise Denied(f"This version is {version.status}. Its changes are listed once it is ready to be published.")
