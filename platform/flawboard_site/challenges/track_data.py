"""A track's Data tab, with its sample submission and its notebook."""

from django.http import Http404, HttpResponse
from django.urls import reverse

from flawboard_eval.scoring.options import fields_of
from flawboard_site.challenges import notebooks
from flawboard_site.challenges.missing_task import require_task
from flawboard_site.challenges.models import Track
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

NOTEBOOK = "application/x-ipynb+json"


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
        "defect_free": _count_defect_free(scope.track),
        "cover": cover_of(scope.viewer, version, 4),
        "options": _set_options(scope.track),
        "example": notebooks.example_for(scope.track, scope.get_phase(None)) if scope.phases else None,
    }


def _count_defect_free(track: Track) -> int | None:
    """The training images that a one-class track hands out. Of hidden labels, even the count stays secret."""
    train = track.version.splits.filter(name="train").first() if track.kind.one_class else None
    return train.images.filter(defective=False).count() if train and not train.secret else None


def _set_options(track: Track) -> list[tuple[str, str, str]]:
    """The label, value and meaning of each scoring option that the track sets."""
    shown = []
    for option in fields_of(track.kind.options_type):
        if option.name in track.options:
            value = track.options[option.name]
            text = ", ".join(map(str, value)) if option.is_list else "Yes" if value is True else str(value)
            shown.append((option.label, text, option.help))
    return shown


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


@action("GET", allow=anyone, media=NOTEBOOK)
def download_notebook(scope: TrackScope, data: PhaseQuery) -> HttpResponse:
    """Download a Jupyter notebook that trains a model for this track and submits it. It holds no token."""
    track = scope.track
    phase = scope.get_phase(data.phase)
    example = notebooks.example_for(track, phase)
    if example is None:
        raise Http404
    absolute = scope.request.build_absolute_uri
    addresses = notebooks.Addresses(
        site=absolute(reverse("home")).removesuffix("/"),
        page=absolute(reverse("data", args=[scope.challenge.slug, track.slug])),
        wheel=absolute(reverse("client_wheel")),
    )
    content = notebooks.notebook(example, track, phase, addresses)
    return attachment(content, f"{scope.challenge.slug}-{track.slug}.ipynb", NOTEBOOK)
