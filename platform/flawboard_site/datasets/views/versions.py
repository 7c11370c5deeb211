"""A version's own page, and those on which its owners review it before they publish it."""

from dataclasses import dataclass

from flawboard_eval.datasets.findings import REMEDIES
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.geometry import Box
from flawboard_site.datasets import charts, previews, secrecy
from flawboard_site.datasets.access import keeps_secrets_of, owns
from flawboard_site.datasets.api.audit import list_changes
from flawboard_site.datasets.models import Audit, Change, Image, Version
from flawboard_site.datasets.scopes import VersionScope, keeps_secrets, owner
from flawboard_site.datasets.selectors import audits, changes, gallery
from flawboard_site.datasets.selectors.statistics import statistics_of
from flawboard_site.datasets.serializers.audit import ChangeQuery
from flawboard_site.datasets.serializers.images import LayoutQuery
from flawboard_site.datasets.services import change_lists, packages, role_examples, screen_pictures
from flawboard_site.jobs import queue
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page, paginate, read_query

CHANGES_PER_PAGE = 20
ROLE_ROWS = 12  # Further folders are folded away.
ROLE_CHOICES = {
    Role.PHOTO: "Photos",
    Role.MASK: "Masks",
    Role.THERMAL: "Thermal",
    Role.RANGE: "Range",
    Role.LEFT_OUT: "Leave out",
}


@page("datasets/version.html", allow=anyone)
def overview(scope: VersionScope) -> Context:
    version = scope.version
    if version.status == Version.Status.IMPORTING:
        return {"job": queue.latest(queue.IMPORT, version.pk)}
    statistics = statistics_of(scope.viewer, version)
    context = {
        "summary": [(split, statistics.figures.get(split.name)) for split in statistics.splits],
        "figures": charts.label_charts(statistics.figures),
        "measures": charts.MEASURES.values(),
        "tests": charts.comparison_rows(statistics.comparisons),
    }
    if not keeps_secrets_of(scope.viewer, version.dataset):
        return context
    audit = Audit.objects.filter(version=version).first()
    log = paginate(scope, audits.version_log(scope.viewer, version))
    return {**context, **(_audit_context(scope, audit) if audit else {}), "log": log}


def _audit_context(scope: VersionScope, audit: Audit) -> Context:
    listed = change_lists.ensure_listed(scope.version)
    thumbnails = audits.thumbnail_addresses(scope.viewer, audit)
    roles = audits.role_rows(audit, thumbnails)
    shown_at_once = max(ROLE_ROWS, sum(row.role is Role.UNEXPLAINED for row in roles))
    return {
        "audit": audit,
        "changes_listed": listed,
        "revisable": owns(scope.viewer, scope.dataset) and scope.version.status != Version.Status.PUBLISHED,
        "roles": roles[:shown_at_once],
        "more_roles": roles[shown_at_once:],
        "thumbnails": thumbnails,
        "pictured": role_examples.PICTURED,
        "role_choices": ROLE_CHOICES,
        "remedies": REMEDIES,
        "class_names": scope.version.class_names,
        "obstacle": secrecy.publishing_obstacle(scope.version, scope.viewer),
        "tallies": changes.counts_of(scope.version),
    }


@dataclass(frozen=True)
class Side:
    """An image as it was before a change, or is after it."""

    image: Image
    layer: str  # The picture to draw on.
    has_mask: bool
    labels: str
    changed_boxes: list[Box]


def _is_drawn(image: Image, layer: str) -> bool:
    return not image.is_large or screen_pictures.request_picture(image, layer).file_id is not None


def _side(change: Change, image: Image | None, changed_boxes: list[Box]) -> Side | None:
    if image is None:
        return None
    layers = gallery.layers_of(image, labelled=True)
    layer = change.frame if change.frame in layers and _is_drawn(image, change.frame) else "thumbnail"
    return Side(image, layer, "mask" in layers, changes.labels_in_short(image), changed_boxes)


@page("datasets/changes.html", allow=keeps_secrets)
def change_list(scope: VersionScope) -> Context:
    query = read_query(scope, ChangeQuery)
    shown = paginate(scope, list_changes.perform(scope, query), CHANGES_PER_PAGE)
    rows = [
        (change, _side(change, change.before, change.boxes_before), _side(change, change.after, change.boxes_after))
        for change in shown
    ]
    return {
        "page": shown,
        "rows": rows,
        "kind": query.kind,
        "tallies": changes.counts_of(scope.version),
        "previous": scope.version.earlier.last(),
    }


@page("datasets/preview.html", allow=owner)
def preview(scope: VersionScope) -> Context:
    version = scope.version
    if not version.is_imported:
        return {}
    layout = read_query(scope, LayoutQuery).layout or version.layouts[0]
    handed_out = version.splits.filter(withheld=False).reverse()
    samples = {split: packages.prepare_preview(split, layout) for split in handed_out}
    return {
        "layout": layout,
        "samples": [(split, previews.contents_of(sample)) for split, sample in samples.items()],
        "packing": any(sample.file_id is None for sample in samples.values()),
        "sample_size": packages.SAMPLE_SIZE,
    }
