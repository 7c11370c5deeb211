"""A split's gallery, its single images and its download."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlencode
from django_htmx.http import HttpResponseClientRedirect

from flawboard_eval.datasets.size_bands import SizeBand
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.api.images import get_image
from flawboard_site.datasets.filters import ImageFilter
from flawboard_site.datasets.models import Split
from flawboard_site.datasets.scopes import ImageScope, SplitScope, sees_split
from flawboard_site.datasets.selectors import gallery
from flawboard_site.datasets.serializers.images import DownloadQuery
from flawboard_site.datasets.services import hidden_labels, packages
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, paginate, read_query

IMAGES_PER_PAGE = 48


@page("datasets/images.html", allow=sees_split)
def images(scope: SplitScope) -> Context:
    filters = read_query(scope, ImageFilter)
    shown = paginate(scope, gallery.images_of(scope.viewer, scope.split, filters), IMAGES_PER_PAGE)
    hidden_labels.record_viewing(scope.viewer, scope.split, hidden_labels.GALLERY)  # The boxes are drawn on them.
    return {
        "labelled": sees_labels(scope.viewer, scope.split),
        "page": shown,
        "filters": filters,
        "sizes": list(SizeBand),
        "slices": gallery.slices_of(scope.viewer, scope.split),
        "onward": f"?{urlencode(filters.chosen)}" if filters.chosen else "",
        "galleries": [(split, _gallery_address(scope, split, filters)) for split in scope.version.splits.all()],
        "class_names": scope.version.class_names,
    }


def _gallery_address(scope: SplitScope, split: Split, filters: ImageFilter, page_number: int = 1) -> str:
    """That of a split's gallery, under as many of the filters as the viewer may use there."""
    usable = filters if sees_labels(scope.viewer, split) else filters.without_labels()
    query = usable.chosen | ({"page": str(page_number)} if page_number > 1 else {})
    return reverse("images", args=[scope.kwargs["dataset"], scope.version.number, split.name], query=query)


@page("datasets/image.html", allow=sees_split)
def image(scope: ImageScope) -> Context:
    filters = read_query(scope, ImageFilter)
    positions = gallery.images_of(scope.viewer, scope.split, filters).values_list("position", flat=True)
    earlier = positions.filter(position__lt=scope.image.position)
    detail = get_image.perform(scope, None)
    return {
        "image": detail.image,
        "layers": detail.layers,
        "shapes": detail.annotations,
        "shapes_left_out": detail.annotations_left_out,
        "original": detail.original,
        "part": detail.part,
        "metadata": detail.metadata,
        "gallery": _gallery_address(scope, scope.split, filters, earlier.count() // IMAGES_PER_PAGE + 1),
        "previous": _address_of(scope, earlier.last()),
        "next": _address_of(scope, positions.filter(position__gt=scope.image.position).first()),
    }


def _address_of(scope: ImageScope, position: int | None) -> str:
    """That of another image of the split, under the same filters."""
    return reverse("image", kwargs={**scope.kwargs, "image": position}, query=scope.request.GET) if position else ""


@page("datasets/waiting.html", allow=sees_split)
def download(scope: SplitScope) -> Context | HttpResponse:
    """Sends a browser on to the archive, or holds it here until there is one."""
    query = read_query(scope, DownloadQuery)
    package = packages.prepare_download(scope.viewer, scope.split, query.layout, query.good_only, query.hidden_labels)
    if package.file is None:
        return {}
    archive = reverse("api:download_split", kwargs=dict(scope.kwargs), query=scope.request.GET)
    return HttpResponseClientRedirect(archive) if "HX-Request" in scope.request.headers else redirect(archive)
