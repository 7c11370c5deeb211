from django.http import Http404, HttpResponse, HttpResponseBase

from flawboard_site.accounts.scopes import logged_in
from flawboard_site.challenges.scopes import TrackScope, organizer, sees_track_files
from flawboard_site.files import serving
from flawboard_site.model_entries import reproducing, selectors
from flawboard_site.model_entries.kind import PREDICTIONS_NAME, ModelEntry
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.model_entries.scopes import ModelRunScope
from flawboard_site.model_entries.serializers import ModelInput, ModelRunSerializer, ReproduceInput, RuntimeSerializer
from flawboard_site.submissions.api.submissions import receive
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.scopes import SubmissionScope, require_room_for_body, teammate
from flawboard_site.submissions.serializers.submissions import SubmissionDetailSerializer
from flawboard_site.submissions.size_limits import model_size_limit
from flawboard_site.web.actions import action
from flawboard_site.web.responses import BINARY, attachment
from flawboard_site.web.scopes import Context, anyone


@action("GET", allow=sees_track_files, media=BINARY)
def download_starter(scope: TrackScope) -> HttpResponse:
    """Download a starter model, which runs as it is and shows what `model.py` must do."""
    task = scope.track.kind
    if not task.starter:
        raise Http404
    name, content = task.starter_entry(scope.track.scored_subsets)
    return attachment(content, name)


@action("GET", allow=anyone, gives=RuntimeSerializer)
def get_runtime(scope: TrackScope) -> Context:
    """Get the packages, the limits and the hardware with which models are run."""
    return ModelEntry(scope.track).data_details()


@action("GET", allow=logged_in, gives=ModelRunSerializer, many=True)
def list_model_runs(scope: SubmissionScope) -> list[ModelRun]:
    """List a model's runs, with their logs. Those on hidden images are for organizers only."""
    return selectors.visible_runs(scope.submission, scope.viewer)


@action("GET", allow=logged_in, media="image/jpeg", throttled=False)
def get_drawing(scope: ModelRunScope) -> HttpResponse:
    """Get an image of a try, with the model's predictions drawn on it."""
    return HttpResponse(scope.drawing.file.path.read_bytes(), "image/jpeg")


@action("GET", allow=logged_in, media=BINARY)
def download_run_predictions(scope: ModelRunScope) -> HttpResponseBase:
    """Download the predictions that a run made."""
    if scope.run.predictions is None:
        raise Http404
    return serving.stored(scope.request, scope.run.predictions, PREDICTIONS_NAME)


def uploading_teammate(scope: SubmissionScope) -> None:
    teammate(scope)
    require_room_for_body(scope, model_size_limit())


@action("POST", allow=uploading_teammate, gives=SubmissionDetailSerializer)
def attach_model(scope: SubmissionScope, data: ModelInput) -> Submission:
    """Attach the model that made these predictions.
    An organizer can then run it. If its score agrees with the entry's, the entry is marked as reproduced.
    You can replace it only after it has been run.
    """
    with receive(scope, data.file, data.upload) as upload:
        return reproducing.attach_model(scope.submission, upload, actor=scope.user)


@action("GET", allow=logged_in, media=BINARY)
def download_attached_model(scope: SubmissionScope) -> HttpResponseBase:
    """Download the model that is attached to an entry."""
    if scope.submission.model_file is None:
        raise Http404
    return serving.stored(scope.request, scope.submission.model_file, scope.submission.model_name)


@action("POST", allow=organizer, gives=SubmissionDetailSerializer, status=201)
def reproduce_submission(scope: SubmissionScope, data: ReproduceInput) -> Submission:
    """Run the attached model.
    The run is unranked, replaces nothing, and is seen by organizers only. If its score agrees with the entry's on
    the public part, and on the private part too once that is published, the entry is marked as reproduced.
    """
    return reproducing.reproduce(scope.submission, data.tolerance, actor=scope.user)
