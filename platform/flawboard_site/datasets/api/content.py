"""What is inside a version: its audit, statistics, images and downloads."""

from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBase, JsonResponse

from flawboard_site.challenges.serializers import OldPhaseQuery
from flawboard_site.datasets import croissant
from flawboard_site.datasets.access import image_refusal, sees_labels
from flawboard_site.datasets.models import Audit, Package, Split, Version
from flawboard_site.datasets.selectors import gallery
from flawboard_site.datasets.selectors.samples import dataset_of
from flawboard_site.datasets.serializers.datasets import (
    DownloadQuery,
    ImageDetailOut,
    ImageQuery,
    StatisticsOut,
)
from flawboard_site.datasets.serializers.images import ImageSerializer
from flawboard_site.datasets.services import packages
from flawboard_site.files import serving
from flawboard_site.web.errors import Denied, Forbidden
from flawboard_site.web.responses import BINARY, attachment
from flawboard_site.web.routes import Values, route
from flawboard_site.web.scope import IMAGE, SPLIT, TRACK, VERSION, Scope, accepted_terms, sees_split


@route("GET", f"{VERSION}statistics/", gives=StatisticsOut)
def get_statistics(scope: Scope, values: Values) -> Values:
    """Get each split's statistics, and tests of whether the splits are alike."""
    splits = list(scope.version.splits.select_related("statistics"))
    seen = {split.name for split in splits if sees_labels(scope.viewer, split) and hasattr(split, "statistics")}
    tests = Audit.objects.filter(version=scope.version).values_list("comparisons", flat=True).first() or []
    return {
        "splits": {
            split.name: split.statistics.figures if split.name in seen else {"images": split.size} for split in splits
        },
        "comparisons": [test for test in tests if seen.issuperset(test["splits"])],
    }


@route("GET", f"{SPLIT}images/", allow=sees_split, takes=ImageQuery, gives=ImageSerializer, many=True)
def list_images(scope: Scope, values: Values) -> Any:
    """List a split's images."""
    return gallery.images_of(scope.split, sees_labels(scope.viewer, scope.split), values)


@route("GET", IMAGE, allow=sees_split, gives=ImageDetailOut)
def get_image(scope: Scope, values: Values) -> Values:
    """Get an image's labels, and which layers it has."""
    image, seen = scope.image, sees_labels(scope.viewer, scope.split)
    return {
        "image": image,
        "layers": gallery.layers_of(image, seen),
        "shapes": gallery.annotations_of(image) if seen and image.labels is not None else None,
        "shapes_left_out": gallery.annotations_left_out(image) if seen else 0,
        "original": image.origin if seen and scope.split.access == Split.Access.HIDDEN else None,
        "part": image.part if seen and scope.split.access == Split.Access.HIDDEN else None,
    }


@route("GET", f"{IMAGE}<slug:layer>/", allow=sees_split, media="image/*", throttled=False)
def get_picture(scope: Scope, values: Values) -> HttpResponse:
    """Get a picture for the screen: thumbnail, visible, thermal, range or mask."""
    layer = scope.names["layer"]
    allowed = layer in gallery.LAYERS and (layer != "mask" or sees_labels(scope.viewer, scope.split))
    if not allowed or not (picture := gallery.picture(scope.image, layer)):
        raise Http404
    # A draft's images may move when it is imported again.
    lasting = {"Cache-Control": "private, max-age=600"} if scope.version.status == Version.Status.PUBLISHED else {}
    return HttpResponse(*picture, headers=lasting)


def package_for(scope: Scope, split: Split, values: Values) -> Package:
    if scope.version.status != Version.Status.PUBLISHED:
        raise Denied("A version can be downloaded once it is published.")
    if values.get("hidden_labels") and not sees_labels(scope.viewer, split):
        raise Forbidden("This split's labels are hidden.")
    labelled = not split.secret or bool(values.get("hidden_labels"))
    return packages.prepare_package(split, values.get("layout"), labelled, values.get("good_only", False))


def _being_made() -> HttpResponse:
    return HttpResponse(status=202, headers={"Retry-After": "2"})


def archive_response(scope: Scope, package: Package) -> HttpResponseBase:
    return serving.stored(scope.request, package.file, packages.file_name(package)) if package.file else _being_made()


@route("GET", f"{SPLIT}download/", allow=sees_split, takes=DownloadQuery, media=BINARY)
def download_split(scope: Scope, values: Values) -> HttpResponseBase:
    """Download a split as a zip archive.

    A large one is made on first request, and until then the answer is 202. `Range` resumes a download, and the ETag
    is the archive's SHA-256.
    """
    return archive_response(scope, package_for(scope, scope.split, values))


@route("GET", f"{VERSION}classes/", media="text/csv")
def download_classes(scope: Scope, values: Values) -> HttpResponse:
    """Download the table of class index, id and name."""
    return attachment(packages.class_table(scope.version), "classes.csv", "text/csv; charset=utf-8")


@route("GET", f"{VERSION}croissant/", allow=accepted_terms, media="application/ld+json")
def get_croissant(scope: Scope, values: Values) -> HttpResponse:
    """Get the Croissant metadata.

    It holds the archives' checksums, so the answer is 202 while a large one is being made.
    """
    splits = [split for split in scope.version.splits.all() if not image_refusal(scope.viewer, split)]
    archives = [package_for(scope, split, {}) for split in splits]
    if not all(archive.file for archive in archives):
        return _being_made()
    document = croissant.describe(scope.version, archives, scope.request.build_absolute_uri)
    return JsonResponse(document, content_type="application/ld+json", json_dumps_params={"indent": 1})


@route("GET", f"{TRACK}sample/", allow=accepted_terms, takes=OldPhaseQuery, media=BINARY)
def download_sample(scope: Scope, values: Values) -> HttpResponse:
    """Download a sample submission, which is valid and scores badly."""
    if scope.track.generation:
        raise Http404
    images, subsets = (
        dataset_of(scope.phase_called(values.get("phase")).split, labelled=False),
        scope.track.options.get("subsets"),
    )
    name, content = scope.track.kind.sample_submission(images.only_subsets(subsets) if subsets else images)
    return attachment(content, name)
