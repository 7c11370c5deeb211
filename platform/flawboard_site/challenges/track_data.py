"""A track's Data tab, and its sample submission."""

from django.http import Http404, HttpResponse

from flawboard_site.challenges.missing_task import require_task
from flawboard_site.challenges.scopes import TrackScope, sees_track_files
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.challenges.splits import withholding_notice
from flawboard_site.datasets.access import has_accepted, withdrawal, withholding
from flawboard_site.datasets.selectors.classes import class_rows
from flawboard_site.datasets.selectors.gallery import cover_of
from flawboard_site.datasets.selectors.samples import dataset_of
from flawboard_site.web.actions import action
from flawboard_site.web.responses import BINARY, attachment
from flawboard_site.web.scopes import Context, anyone
from flawboard_site.web.views import page


@page("tracks/data.html", allow=anyone)
def data_page(scope: TrackScope) -> Context:
    version = scope.track.version
    return {
        "version": version,
        "dataset": version.dataset,
        "splits": version.splits.all(),
        "classes": class_rows(version),
        "accepted": has_accepted(scope.viewer, version.dataset),
        "withdrawal": withdrawal(scope.viewer, version),
        "withholding": dict.fromkeys(map(withholding_notice, scope.phases)),
        "has_sample_phase": bool(scope.phases) and not scope.get_phase(None).split.withheld,
        "one_class": scope.track.kind.one_class,
        "cover": cover_of(scope.viewer, version, 4),
    }


@action("GET", allow=sees_track_files, media=BINARY)
def download_sample(scope: TrackScope, data: PhaseQuery) -> HttpResponse:
    """Download a sample submission, which is valid and scores badly."""
    track = scope.track
    if not track.submission_kind.has_sample:
        raise Http404
    split = scope.get_phase(data.phase).split
    if refusal := withholding(scope.viewer, split):
        raise refusal
    images = dataset_of(split, labelled=False)
    if subsets := track.chosen_subset_names:
        images = images.only_subsets(subsets)
    name, content = require_task(track.task).sample_submission(images)
    return attachment(content, name)
