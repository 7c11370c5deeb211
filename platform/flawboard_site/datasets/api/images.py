"""Looking at a version: its statistics and its images."""

from django.db.models import QuerySet
from django.http import Http404, HttpResponse

from flawboard_site.datasets import pictures
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.filters import ImageFilter
from flawboard_site.datasets.models import Image, Version
from flawboard_site.datasets.scopes import ImageScope, SplitScope, VersionScope, sees_split
from flawboard_site.datasets.selectors import gallery
from flawboard_site.datasets.selectors.statistics import VersionStatistics, statistics_of
from flawboard_site.datasets.serializers.images import ImageDetailSerializer, ImageSerializer, StatisticsSerializer
from flawboard_site.datasets.services import hidden_labels
from flawboard_site.web.actions import action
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
def get_picture(scope: ImageScope) -> HttpResponse:
    """Get a picture for the screen: thumbnail, visible, thermal, range or mask."""
    layer = str(scope.kwargs["layer"])
    if layer not in gallery.LAYERS or (layer == "mask" and not sees_labels(scope.viewer, scope.split)):
        raise Http404
    picture = pictures.draw_layer(scope.image, layer)
    if picture is None:
        raise Http404
    if layer == "mask":
        hidden_labels.record_viewing(scope.viewer, scope.split, hidden_labels.GALLERY)
    # A draft's images may move when it is imported again.
    lasting = {"Cache-Control": "private, max-age=600"} if scope.version.status == Version.Status.PUBLISHED else {}
    return HttpResponse(picture.content, picture.media_type, headers=lasting)
