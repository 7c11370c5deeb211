"""Submitting a file, and what teams and organizers then do with it."""

from contextlib import AbstractContextManager, nullcontext
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.challenges.scopes import TrackScope, organizer
from flawboard_site.datasets.access import withholding
from flawboard_site.files import serving, store, uploads
from flawboard_site.submissions import selectors, services
from flawboard_site.submissions.export import SubmissionTable
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.scopes import SubmissionScope, may_upload, teammate
from flawboard_site.submissions.serializers.inputs import (
    FinalInput,
    MethodInput,
    SentFile,
    SubmissionQuery,
    SubmitInput,
    VerifiedInput,
)
from flawboard_site.submissions.serializers.submissions import SubmissionDetailSerializer, SubmissionSerializer
from flawboard_site.teams import services as teams
from flawboard_site.teams.serializers import ReasonInput
from flawboard_site.web import spreadsheets
from flawboard_site.web.actions import action
from flawboard_site.web.responses import BINARY, attachment


def _matching(scope: TrackScope, query: SubmissionQuery) -> QuerySet[Submission]:
    return selectors.submissions_in(
        scope.phases, scope.viewer, phase_slug=query.phase, status=query.status, team_id=query.team
    )


@action("GET", allow=logged_in, gives=SubmissionSerializer, many=True)
def list_submissions(scope: TrackScope, data: SubmissionQuery) -> QuerySet[Submission]:
    """List my team's submissions, or as an organizer everyone's."""
    return selectors.for_listing(_matching(scope, data))


@action("GET", allow=logged_in, media="text/csv")
def export_submissions(scope: TrackScope, data: SubmissionQuery) -> HttpResponse:
    """Export the same list as CSV."""
    table = SubmissionTable(scope.track, scope.phases, scope.viewer)
    text = spreadsheets.for_spreadsheets(table.header(), table.rows(_matching(scope, data)))
    return attachment(text, f"{scope.track.slug}-submissions.csv", "text/csv; charset=utf-8")


@action("POST", allow=may_upload, gives=SubmissionDetailSerializer, status=201)
def submit(scope: TrackScope, data: SubmitInput) -> Submission:
    """Submit predictions, or a model.

    The answer comes at once, with the status `waiting`. Ask for the submission until `pending` is false.
    """
    phase = scope.get_phase(data.phase)
    as_organizer = data.team is not None or data.purpose == Submission.Purpose.UNRANKED
    if as_organizer:
        organizer(scope)
    if data.team is None:
        team = teams.ensure_team(scope.challenge, scope.user)
    else:
        team = get_object_or_404(scope.challenge.teams, pk=data.team)
    with receive(scope, data.file, data.upload) as upload:
        return services.submit(
            phase=phase,
            team=team,
            author=scope.user,
            upload=upload,
            purpose=data.purpose,
            split=data.split,
            key=data.idempotency_key or scope.request.headers.get("Idempotency-Key", "")[:200],
            about=data,
            on_behalf=as_organizer,
        )


def receive(scope: ViewerScope, file: SentFile | None, upload: UUID | None) -> AbstractContextManager[store.Received]:
    if upload is not None and file is None:
        return nullcontext(uploads.get_finished_upload(scope.user, upload))
    if upload is None and file is not None:
        return uploads.receiving(scope.user, file)
    raise Refused("Send the file as `file`, or name a finished `upload`.")


@action("GET", allow=logged_in, gives=SubmissionDetailSerializer)
def get_submission(scope: SubmissionScope) -> Submission:
    """Get a submission's status and scores."""
    return scope.submission


@action("PATCH", allow=teammate, gives=SubmissionDetailSerializer)
def describe_submission(scope: SubmissionScope, data: MethodInput) -> Submission:
    """Describe the method.

    A change takes away the verified mark, which was given to the old description.
    """
    return services.describe(scope.submission, data)


@action("GET", allow=logged_in, media=BINARY)
def download_submission(scope: SubmissionScope) -> HttpResponseBase:
    """Download the submitted file."""
    if scope.submission.file is None:
        raise Http404
    made_by_site = scope.submission.parent_id is not None  # A predicted map can be the image itself.
    if made_by_site and (refusal := withholding(scope.viewer, scope.submission.split)):
        raise refusal
    return serving.stored(scope.request, scope.submission.file, scope.submission.file_name)


@action("POST", allow=teammate, gives=SubmissionDetailSerializer)
def cancel_submission(scope: SubmissionScope) -> Submission:
    """Cancel a waiting submission."""
    return services.cancel(scope.submission, actor=scope.user)


@action("POST", allow=teammate, gives=SubmissionDetailSerializer)
def choose_final(scope: SubmissionScope, data: FinalInput) -> Submission:
    """Choose a final entry.

    Places that a team leaves open go to its best public entries.
    """
    return services.choose_final(scope.submission, data.final, actor=scope.user)


@action("POST", allow=organizer, gives=SubmissionDetailSerializer)
def exclude_submission(scope: SubmissionScope, data: ReasonInput) -> Submission:
    """Exclude an entry.

    The team's next best takes its place.
    """
    reason = data.replacing(scope.submission.excluded_for)
    return services.exclude(scope.submission, reason, actor=scope.user)


@action("POST", allow=organizer, gives=SubmissionDetailSerializer)
def readmit_submission(scope: SubmissionScope) -> Submission:
    """Readmit an entry.

    It counts for its team again.
    """
    return services.exclude(scope.submission, "", actor=scope.user)


@action("POST", allow=organizer, gives=SubmissionDetailSerializer)
def verify_submission(scope: SubmissionScope, data: VerifiedInput) -> Submission:
    """Mark an entry as verified."""
    return services.verify(scope.submission, data.verified, actor=scope.user)
