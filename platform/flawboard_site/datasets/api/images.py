"""Looking at a version: its statistics and its images."""

from django.db.models import QuerySet
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase

from flawboard_site.datasets import pictures
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.filters import ImageFilter
from flawboard_site.datasets.models import Image, Version
from flawboard_site.datasets.scopes import ImageScope, SplitScope, VersionScope, sees_split
from flawboard_site.datasets.selectors import gallery
from flawboard_site.datasets.selectors.statistics import VersionStatistics, statistics_of
from flawboard_site.datasets.serializers.images import ImageDetailSerializer, ImageSerializer, StatisticsSerializer
from flawboard_site.datasets.services import hidden_labels, screen_pictures
from flawboard_site.files.places import path_of
from flawboard_site.web.actions import action
from flawboard_site.web.errors import Denied
from flawboard_site.web.responses import being_made
from flawboard_site.web.scopes import anyone


@action("GET", allow=anyone, gives=StatisticsSerializer)
def get_statistics(scope: VersionScope) -> VersionStatistics:
    """Get each split's statistics, and tests of whether the splits are alike."""
    return statistics_of(scope.viewer, scope.version)


@action("GET", allow=sees_split, gives=ImageSerializer, many=True)
def list_images(scope: SplitScope, data: ImageFilter) -> QuerySet[Image]:
    """List a split's images."""
    images = gallery.images_of(scope.viewer, scope.split, data)
    if data.uses_labels:
        hidden_labels.record_viewing(scope.viewer, scope.split, hidden_labels.GALLERY)
    return images


@action("GET", allow=sees_split, gives=ImageDetailSerializer)
def get_image(scope: ImageScope) -> gallery.ImageDetail:
    """Get an image's labels, and which layers it has."""
    detail = gallery.detail_of(scope.viewer, scope.image)
    hidden_labels.record_viewing(scope.viewer, scope.split, hidden_labels.GALLERY)
    return detail


@action("GET", allow=sees_split, media="image/*", throttled=False)
def get_picture(scope: ImageScope) -> HttpResponseBase:
    """Get a picture for the screen: thumbnail, visible, thermal, range or mask.

    For a large image the answer is 202 until a worker has drawn it.
    """
    layer = str(scope.kwargs["layer"])
    if layer == "thumbnail":
        response: HttpResponseBase = HttpResponse(path_of(scope.image.thumbnail_id).read_bytes(), "image/jpeg")
    elif layer == "mask":
        response = _mask(scope)
    else:
        response = _frame(scope, layer)
    # A draft's images may move when it is imported again.
    if response.status_code == 200 and scope.version.status == Version.Status.PUBLISHED:
        response["Cache-Control"] = "private, max-age=600"
    return response


def _mask(scope: ImageScope) -> HttpResponse:
    picture = pictures.draw_mask(scope.image) if sees_labels(scope.viewer, scope.split) else None
    if picture is None:
        raise Http404
    hidden_labels.record_viewing(scope.viewer, scope.split, hidden_labels.GALLERY)
    return HttpResponse(picture.content, picture.media_type)


def _frame(scope: ImageScope, layer: str) -> HttpResponseBase:
    image = scope.image
    if layer not in gallery.frames_of(image):
        raise Http404
    if pictures.fits_screen(image, layer):
        picture = pictures.draw_frame(image, layer)
        return HttpResponse(picture.content, picture.media_type)
    stored = screen_pictures.request_picture(image, layer)
    if stored.unreadable:
        raise Denied("This image's file cannot be read. Tell the site's operator.")
    if stored.file is None:
        return being_made()
    if scope.request.method == "HEAD":  # So the viewer asks whether it is drawn.
        return HttpResponse(content_type=stored.media_type, headers={"Content-Length": str(stored.file.size)})
    name = f"{layer}.{stored.media_type.removeprefix('image/')}"
    return FileResponse(stored.file.path.open("rb"), filename=name, content_type=stored.media_type)
