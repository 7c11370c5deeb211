"""The Report, Slices and Errors tabs of a submission."""

from django.http import Http404
from django.urls import reverse

from flawboard_eval.reports.errors import find_errors
from flawboard_eval.reports.layout import layout_of
from flawboard_eval.scoring.outcomes import OUTCOMES
from flawboard_site.datasets.selectors import gallery
from flawboard_site.submissions.api.reports import open_report
from flawboard_site.submissions.scopes import SubmissionScope, sees_images
from flawboard_site.submissions.serializers.reports import ErrorQuery, PartQuery, SliceQuery
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page, read_query


@page("submissions/report.html", allow=sees_images)
def report(scope: SubmissionScope) -> Context:
    shown = open_report(scope, read_query(scope, PartQuery).part)
    return {"report": shown, "layout": layout_of(shown.evidence.details, shown.tables()), "sheet": shown.slice_sheet()}


@page("submissions/slices.html", allow=sees_images)
def slices(scope: SubmissionScope) -> Context:
    query = read_query(scope, SliceQuery)
    shown = open_report(scope, query.part)
    return {"report": shown, "sheet": shown.slice_sheet(query.metric)}


@page("submissions/errors.html", allow=sees_images)
def errors(scope: SubmissionScope) -> Context:
    query = read_query(scope, ErrorQuery)
    shown = open_report(scope, query.part)
    found = shown.error_page(query.filter, query.page)
    details = shown.evidence.details
    return {
        "report": shown,
        "details": details,
        "page": found.page,
        "count": found.page.paginator.count,
        "outcomes": found.outcomes,
        "results": found.images,
        "filters": query,
        "labels": OUTCOMES,
        "slices": shown.evidence.slicing.table.rows,
        "class_names": sorted({row.name for row in details.classes}),
        "subsets": sorted({row.subset for row in details.classes if row.subset}),
    }


@page("submissions/error_image.html", allow=sees_images)
def error_image(scope: SubmissionScope) -> Context:
    query = read_query(scope, ErrorQuery)
    shown = open_report(scope, query.part)
    index = int(scope.kwargs["index"])
    if index >= len(shown.evidence.images):
        raise Http404
    (item,) = shown.marked_images([index])
    order = find_errors(shown.evidence, query.filter).images
    return {
        "report": shown,
        "item": item,
        "image": item.image,
        "labels": OUTCOMES,
        "shapes": gallery.annotations_of(item.image),
        "shapes_left_out": gallery.annotations_left_out(item.image),
        "masks_left_out": shown.evidence.masks_left_out(index),
        "heat_scale": shown.evidence.heat_scale(index),
        "layers": gallery.layers_of(item.image, labelled=True),
        "previous": _neighbour_address(scope, order, index, step=-1),
        "next": _neighbour_address(scope, order, index, step=1),
    }


def _neighbour_address(scope: SubmissionScope, order: list[int], index: int, step: int) -> str | None:
    if index not in order:
        return None
    place = order.index(index) + step
    if not 0 <= place < len(order):
        return None
    return reverse("error_image", args=[scope.submission.pk, order[place]], query=scope.request.GET)
