"""The pages on which owners review a version before they publish it."""

from dataclasses import dataclass

from flawboard_eval.io.geometry import Box
from flawboard_site.datasets import previews
from flawboard_site.datasets.api.audit import keeps_secrets, list_changes
from flawboard_site.datasets.models import Change, Image
from flawboard_site.datasets.selectors import changes, gallery
from flawboard_site.datasets.serializers.audit import ChangeQuery, PreviewQuery
from flawboard_site.datasets.services.packages import SAMPLE_SIZE
from flawboard_site.datasets.views.datasets import header
from flawboard_site.web.pages import page, paged, query
from flawboard_site.web.routes import Values
from flawboard_site.web.scope import VERSION, Scope, owner

CHANGES_PER_PAGE = 20


@dataclass(frozen=True)
class Side:
    """An image as it was before a change, or is after it."""

    image: Image
    layer: str  # The picture to draw on.
    has_mask: bool
    labels: str
    changed_boxes: list[Box]


def _side(change: Change, image: Image | None, changed_boxes: list[Box]) -> Side | None:
    if image is None:
        return None
    layers = gallery.layers_of(image, labelled=True)
    layer = change.frame if change.frame in layers else "thumbnail"
    return Side(image, layer, "mask" in layers, changes.labels_in_short(image), changed_boxes)


@page(f"{VERSION}changes/", "datasets/changes.html", keeps_secrets)
def version_changes(scope: Scope) -> Values:
    filters = query(scope, ChangeQuery)
    shown = paged(scope, list_changes(scope, filters), CHANGES_PER_PAGE)
    rows = [
        (change, _side(change, change.before, change.boxes_before), _side(change, change.after, change.boxes_after))
        for change in shown
    ]
    return header(scope, scope.version) | {
        "page": shown,
        "rows": rows,
        "kind": filters.get("kind"),
        "tallies": changes.summary(scope.version),
        "previous": scope.version.earlier.last(),
    }


@page(f"{VERSION}preview/", "datasets/preview.html", owner)
def version_preview(scope: Scope) -> Values:
    context = header(scope, scope.version)
    if scope.version.status not in previews.READY:
        return context
    layout = query(scope, PreviewQuery).get("layout") or scope.version.layouts[0]
    archives = [(split, previews.package_of(split, layout).file) for split in reversed(context["splits"])]
    return context | {
        "layout": layout,
        "samples": [(split, previews.files_in(archive) if archive else []) for split, archive in archives],
        "packing": not all(archive for _, archive in archives),
        "sample_size": SAMPLE_SIZE,
    }
