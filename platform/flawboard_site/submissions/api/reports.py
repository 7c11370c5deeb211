from django.http import Http404, HttpResponse

from flawboard_eval.datasets.model import Labels
from flawboard_eval.reports.overlays import overlay
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.datasets.services.hidden_labels import record_viewing
from flawboard_site.submissions.reports import ErrorPage, PartReport, report_for
from flawboard_site.submissions.scopes import SubmissionScope, sees_images
from flawboard_site.submissions.serializers.reports import (
    ErrorQuery,
    ErrorsSerializer,
    PartQuery,
    ReportSerializer,
    TableQuery,
)
from flawboard_site.web import tables
from flawboard_site.web.actions import action


def open_report(scope: SubmissionScope, part: str) -> PartReport:
    """A report tells the labels that it was scored on, so the dataset's log says who opened it."""
    report = report_for(scope.submission, scope.viewer, part)
    record_viewing(scope.viewer, scope.submission.split, "the reports of entries")
    return report


@action("GET", allow=sees_images, gives=ReportSerializer)
def get_report(scope: SubmissionScope, data: PartQuery) -> PartReport:
    """Get the full report, where the labels are open to the caller."""
    return open_report(scope, data.part)


@action("GET", allow=sees_images, media="text/*")
def export_table(scope: SubmissionScope, data: TableQuery) -> HttpResponse:
    """Export one of the report's tables, such as subsets, classes, slices, size or border."""
    report = open_report(scope, data.part)
    for table in report.exports():
        if table.key == scope.kwargs["table"]:
            return tables.download(f"{scope.submission.pk}-{table.key}", data.format, table.columns, table.rows)
    raise Http404


@action("GET", allow=sees_images, gives=ErrorsSerializer)
def list_errors(scope: SubmissionScope, data: ErrorQuery) -> ErrorPage:
    """List the images, the most wrong first, with the outcome of each prediction and defect."""
    return open_report(scope, data.part).error_page(data.filter, data.page)


@action("GET", allow=sees_images, media="image/png", throttled=False)
def get_overlay(scope: SubmissionScope, data: PartQuery) -> HttpResponse:
    """Get the predicted masks, heat map or label-map differences of one image, to lay over it."""
    report = open_report(scope, data.part)
    index = int(scope.kwargs["index"])
    if index >= len(report.evidence.images) or not report.evidence.has_picture(index):
        raise Http404
    (image,) = report.images_at([index])
    png = overlay(report.evidence.picture(index), labels_of(image) or Labels(), image.height, image.width)
    return HttpResponse(png, "image/png")
