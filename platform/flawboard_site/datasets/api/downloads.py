"""A version's archives, and the files that describe them."""

from django.http import HttpResponse, HttpResponseBase, JsonResponse

from flawboard_site.datasets import croissant
from flawboard_site.datasets.access import image_refusal
from flawboard_site.datasets.models import Package
from flawboard_site.datasets.scopes import SplitScope, VersionScope, owner, sees_split, sees_version_files
from flawboard_site.datasets.selectors.classes import class_csv
from flawboard_site.datasets.serializers.images import DownloadQuery, LayoutQuery
from flawboard_site.datasets.services import hidden_labels, packages
from flawboard_site.files import serving
from flawboard_site.web.actions import action
from flawboard_site.web.errors import Denied
from flawboard_site.web.responses import BINARY, attachment, being_made
from flawboard_site.web.scopes import anyone


def _send_archive(scope: SplitScope, package: Package) -> HttpResponseBase:
    """Every archive leaves the site here."""
    if package.file is None:
        return being_made()
    name = packages.file_name(package)
    if package.labelled:
        hidden_labels.record_download(scope, scope.split, name)
    return serving.stored(scope.request, package.file, name)


@action("GET", allow=sees_split, media=BINARY)
def download_split(scope: SplitScope, data: DownloadQuery) -> HttpResponseBase:
    """Download a split as a zip archive.

    A large one is made on first request, and until then the answer is 202. `Range` resumes a download, and the ETag
    is the archive's SHA-256.
    """
    package = packages.prepare_download(scope.viewer, scope.split, data.layout, data.good_only, data.hidden_labels)
    return _send_archive(scope, package)


@action("GET", allow=owner, media=BINARY)
def download_preview(scope: SplitScope, data: LayoutQuery) -> HttpResponseBase:
    """Download a few images of a split exactly as participants get them, even from a draft.

    For a large split the answer is 202 until the archive is made.
    """
    if not scope.version.is_imported:
        raise Denied(f"A version that is {scope.version.status} has nothing to show yet.")
    return _send_archive(scope, packages.prepare_preview(scope.split, data.layout))


@action("GET", allow=anyone, media="text/csv")
def download_classes(scope: VersionScope) -> HttpResponse:
    """Download the table of class index, id and name."""
    return attachment(class_csv(scope.version), "classes.csv", "text/csv; charset=utf-8")


@action("GET", allow=sees_version_files, media="application/ld+json")
def get_croissant(scope: VersionScope) -> HttpResponse:
    """Get the Croissant metadata.

    It holds the archives' checksums, so the answer is 202 while a large one is being made.
    """
    splits = [split for split in scope.version.splits.all() if not image_refusal(scope.viewer, split)]
    archives = [packages.prepare_download(scope.viewer, split) for split in splits]
    if not all(archive.file for archive in archives):
        return being_made()
    document = croissant.describe(scope.version, archives, scope.request.build_absolute_uri)
    return JsonResponse(document, content_type="application/ld+json", json_dumps_params={"indent": 1})
