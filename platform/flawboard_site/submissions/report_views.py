from django.http import Http404
from django.urls import reverse

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_eval.reports.layout import layout_of
from flawboard_eval.reports.tables import CLASS_FIGURES
from flawboard_eval.scoring.outcomes import OUTCOMES
from flawboard_site.challenges.serializers import OldPhaseQuery
from flawboard_site.datasets.selectors import gallery
from flawboard_site.submissions import comparisons
from flawboard_site.submissions.api.reports import (
    CompareQuery,
    ErrorQuery,
    PartQuery,
    list_errors,
    opened,
    sees_images,
    worst_first,
)
from flawboard_site.submissions.results import results_of
from flawboard_site.submissions.suspects import suspect_labels
from flawboard_site.submissions.views import submission_header
from flawboard_site.web.pages import page, query
from flawboard_site.web.routes import Values
from flawboard_site.web.scope import SUBMISSION, TRACK, Scope, logged_in, organizer


@page(f"{SUBMISSION}report/", "submissions/report.html", sees_images)
def report(scope: Scope) -> Values:
    shown = opened(scope, query(scope, PartQuery))
    return submission_header(scope) | {"report": shown, "layout": layout_of(shown.evidence.details, shown.tables())}


@page(f"{SUBMISSION}errors/", "submissions/errors.html", sees_images)
def errors(scope: Scope) -> Values:
    filters = query(scope, ErrorQuery)
    found = list_errors(scope, filters)
    details = found["report"].evidence.details
    return (
        submission_header(scope)
        | found
        | {
            "filters": filters,
            "labels": OUTCOMES,
            "details": details,
            "class_names": sorted({row.name for row in details.classes}),
            "subsets": sorted({row.subset for row in details.classes} - {""}),
        }
    )


@page(f"{SUBMISSION}errors/<int:index>/", "submissions/error_image.html", sees_images)
def error_image(scope: Scope) -> Values:
    filters, index = query(scope, ErrorQuery), scope.names["index"]
    shown = opened(scope, filters)
    if index >= len(shown.evidence.images):
        raise Http404
    order, _ = worst_first(shown, filters)
    place = order.index(index) if index in order else None
    steps = {} if place is None else {"previous": place - 1, "next": place + 1}
    (item,) = shown.images([index])
    image = item["image"]
    return submission_header(scope) | {
        "report": shown,
        "item": item,
        "image": image,
        "labels": OUTCOMES,
        "shapes": gallery.annotations_of(image),
        "shapes_left_out": gallery.annotations_left_out(image),
        "masks_left_out": shown.masks_left_out(index),
        "heat_scale": shown.heat_scale(index),
        "layers": gallery.layers_of(image, labelled=True),
        **{
            way: reverse("error_image", args=[scope.submission.pk, order[at]], query=scope.request.GET)
            for way, at in steps.items()
            if 0 <= at < len(order)
        },
    }


@page(f"{SUBMISSION}compare/", "submissions/compare.html", logged_in)
def compare(scope: Scope) -> Values:
    shown, part = scope.submission, query(scope, PartQuery).get("part") or PUBLIC
    parts = list(results_of(shown, scope.viewer))
    others = comparisons.candidates(shown, scope.viewer, part) if part in parts else []
    context = submission_header(scope) | {"others": others, "labels": OUTCOMES, "parts": parts, "part": part}
    if not scope.request.GET.get("other"):
        return context
    values = query(scope, CompareQuery)
    try:
        comparison = comparisons.compare(shown, values["other"], scope.viewer, part)
    except Refused as error:  # Another entry may stand on the other part's board.
        return context | {"fault": str(error)}
    declared = scope.track.metrics
    labels = CLASS_FIGURES | {key: metric.label for key, metric in declared.items()}
    return (
        context
        | values
        | {
            "comparison": comparison,
            "metric": declared[scope.track.metric],
            "class_label": labels.get(comparison["class_metric"]),
        }
    )


@page(f"{TRACK}suspects/", "tracks/suspects.html", organizer)
def suspects(scope: Scope) -> Values:
    phase = scope.phase_called(query(scope, OldPhaseQuery).get("phase"))
    return {"found": suspect_labels(phase), "phase": phase, "split": phase.split}
