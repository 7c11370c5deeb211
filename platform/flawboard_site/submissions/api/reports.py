from collections.abc import Sequence
from typing import Any

import msgspec
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from rest_framework import serializers

from flawboard_eval.datasets.model import PRIVATE, PUBLIC, Labels
from flawboard_eval.reports.errors import ErrorFilter, find_errors
from flawboard_eval.reports.overlays import overlay
from flawboard_eval.reports.suspects import Doubt
from flawboard_eval.scoring.outcomes import OUTCOMES
from flawboard_site.challenges.serializers import OldPhaseQuery
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.datasets.serializers.images import ImageSerializer
from flawboard_site.submissions import comparisons, reports
from flawboard_site.submissions.serializers import FiguresOut
from flawboard_site.submissions.suspects import SuspectLabels, suspect_labels
from flawboard_site.web import fields
from flawboard_site.web import tables as tabular
from flawboard_site.web.fields import Out
from flawboard_site.web.routes import Values, route
from flawboard_site.web.scope import SUBMISSION, TRACK, Scope, accepted_terms, logged_in, organizer

PAGE_SIZE = 24


class PartQuery(Out):
    part = fields.Choice([PUBLIC, PRIVATE], required=False)


class TableQuery(PartQuery, tabular.FormatQuery):
    pass


class ErrorQuery(PartQuery):
    outcome = fields.Choice(list(OUTCOMES), required=False)
    name = fields.line(255, "A class.")
    subset = fields.line(255)
    contact = fields.Choice(["border", "interior"], required=False)
    page = fields.count(None, 1)


class CompareQuery(PartQuery):
    other = fields.count("The id of one of your own, or of one that stands on the board.", 1, 1 << 62, required=True)


class ReportOut(Out):
    figures = FiguresOut()
    unit = serializers.CharField(help_text="What the outcomes count.")
    basis = serializers.CharField()
    outcomes = serializers.DictField(child=serializers.IntegerField())
    classes = fields.records()
    curves = fields.records()
    confusion = fields.records()
    tables = fields.records()


class MarkedImageOut(Out):
    index = serializers.IntegerField()
    image = ImageSerializer()
    wrongness = serializers.FloatField()
    counts = serializers.DictField(child=serializers.IntegerField())
    has_overlay = serializers.BooleanField()
    mark_count = serializers.IntegerField(help_text="Of these, `marks` holds the first 300.")
    marks = fields.records()


class ErrorsOut(Out):
    count = serializers.IntegerField(help_text="Images.")
    pages = serializers.IntegerField()
    outcomes = serializers.DictField(child=serializers.IntegerField(), help_text="Over all the pages.")
    results = MarkedImageOut(many=True)


class ComparisonOut(Out):
    metric = serializers.CharField()
    sides = fields.records()
    difference = serializers.FloatField()
    interval = fields.interval()
    real = serializers.BooleanField(help_text="Whether the 95% interval leaves out zero.")
    better = serializers.IntegerField(allow_null=True)
    class_metric = serializers.CharField(allow_null=True)
    classes = fields.records()
    images = serializers.ListField(child=MarkedImageOut(many=True))


class SuspectOut(Out):
    image = ImageSerializer()
    doubt = fields.Choice([doubt.value for doubt in Doubt])
    missed = serializers.BooleanField(help_text="Whether `doubt` is `missed`.")
    label = serializers.CharField()  # type: ignore[assignment]
    agreed_label = serializers.CharField(help_text="The class that the teams give a label of the wrong class.")
    box = fields.interval()
    teams = serializers.IntegerField()


class SuspectsOut(Out):
    teams = serializers.IntegerField()
    suspects = SuspectOut(many=True)


def sees_images(scope: Scope) -> None:
    logged_in(scope)
    accepted_terms(scope)


def opened(scope: Scope, values: Values) -> reports.Opened:
    return reports.opened(scope.submission, scope.viewer, values.get("part"))


@route("GET", f"{SUBMISSION}report/", allow=sees_images, takes=PartQuery, gives=ReportOut)
def get_report(scope: Scope, values: Values) -> Values:
    """Get the full report, where the labels are open to the caller."""
    report = opened(scope, values)
    return {**msgspec.to_builtins(report.evidence.details), "figures": report.figures}


@route("GET", f"{SUBMISSION}report/<slug:table>/", allow=sees_images, takes=TableQuery, media="text/*")
def export_table(scope: Scope, values: Values) -> HttpResponse:
    """Export one of the report's tables: subsets, classes, size or border."""
    for table in opened(scope, values).tables():
        if table.key == scope.names["table"]:
            return tabular.download(f"{scope.submission.pk}-{table.key}", values["format"], table.columns, table.rows)
    raise Http404


def worst_first(report: reports.Opened, values: Values) -> tuple[Sequence[int], Any]:
    outcome, name, contact, subset = (values.get(name, "") for name in ("outcome", "name", "contact", "subset"))
    errors = find_errors(report.evidence, ErrorFilter(outcome=outcome, class_name=name, contact=contact, subset=subset))
    return errors.images, errors.marks


@route("GET", f"{SUBMISSION}errors/", allow=sees_images, takes=ErrorQuery, gives=ErrorsOut)
def list_errors(scope: Scope, values: Values) -> Values:
    """List the images, the most wrong first, with the outcome of each prediction and defect."""
    report = opened(scope, values)
    images, marks = worst_first(report, values)
    page = Paginator(images, PAGE_SIZE).get_page(values.get("page"))
    results = report.images(page.object_list, marks)
    return {
        "count": len(images),
        "pages": page.paginator.num_pages,
        "outcomes": marks.totals(),
        "results": results,
        "page": page,
        "report": report,
    }


@route(
    "GET",
    f"{SUBMISSION}errors/<int:index>/overlay/",
    allow=sees_images,
    takes=PartQuery,
    media="image/png",
    throttled=False,
)
def get_overlay(scope: Scope, values: Values) -> HttpResponse:
    """Get the predicted masks, heat map or label-map differences of one image, to lay over it."""
    evidence, index = opened(scope, values).evidence, scope.names["index"]
    if index >= len(evidence.images) or not evidence.has_picture(index):
        raise Http404
    (image,) = reports.images_named(scope.submission.split, [evidence.images[index]])
    return HttpResponse(
        overlay(evidence.picture(index), labels_of(image) or Labels(), image.height, image.width), "image/png"
    )


@route("GET", f"{SUBMISSION}compare/", allow=logged_in, takes=CompareQuery, gives=ComparisonOut)
def get_comparison(scope: Scope, values: Values) -> Values:
    """Compare two submissions: this one minus the other, with the interval of the paired difference."""
    return comparisons.compare(scope.submission, values["other"], scope.viewer, values.get("part"))


@route("GET", f"{TRACK}suspects/", allow=organizer, takes=OldPhaseQuery, gives=SuspectsOut)
def get_suspects(scope: Scope, values: Values) -> SuspectLabels:
    """List labels that nearly every team misses or gives another class, and defects they find that have no label."""
    return suspect_labels(scope.phase_called(values.get("phase")))
