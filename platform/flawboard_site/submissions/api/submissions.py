import uuid
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404

from flawboard_eval.refusals import Refused
from flawboard_site.baselines import generation
from flawboard_site.challenges.access import organizes
from flawboard_site.files import serving, store, uploads
from flawboard_site.submissions import listing, services
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.listing import for_listing
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.quotas import quota_of
from flawboard_site.submissions.serializers import (
    FinalIn,
    MethodIn,
    SubmissionDetailOut,
    SubmissionOut,
    SubmissionQuery,
    SubmitIn,
    VerifiedIn,
)
from flawboard_site.teams import services as teams
from flawboard_site.teams.access import team_in
from flawboard_site.teams.api import ReasonIn, reason_for
from flawboard_site.web import spreadsheets
from flawboard_site.web.responses import BINARY, attachment
from flawboard_site.web.routes import Form, Values, record, route, to_result
from flawboard_site.web.scope import SUBMISSION, TRACK, Scope, logged_in, organizer, teammate

FORM_BYTES = 1 << 20  # What a request may hold beside its file.


def may_upload(scope: Scope) -> None:
    """Checked before the body is read."""
    logged_in(scope)
    store.require_room(int(scope.request.headers.get("Content-Length") or 0), settings.SUBMISSION_BYTES + FORM_BYTES)


def _submit_page(scope: Scope) -> Values:
    phase, team = scope.phase_called(scope.request.GET.get("phase")), team_in(scope.viewer, scope.challenge)
    wanted = scope.request.GET.get("team", "")
    behalf = (
        scope.challenge.teams.filter(pk=wanted).first()
        if wanted.isdecimal() and organizes(scope.viewer, scope.challenge)
        else None
    )
    context = (
        {"most_images": generation.most_images(scope.track), "expected": generation.expected_time(scope.track)}
        if scope.track.generation
        else {}
    )
    return context | {
        "phase": phase,
        "quota": quota_of(team, phase),
        "practice": services.practice_splits(phase),
        "behalf": behalf,
        "key": uuid.uuid4(),
    }


def _listed(scope: Scope, values: Values) -> QuerySet[Submission]:
    phases = [phase for phase in scope.phases if values.get("phase", None) in (None, "", phase.slug)]
    filters = {name: values[name] for name in ("status", "team") if values.get(name)}
    return visible_submissions(scope.viewer).filter(phase__in=phases, **filters).order_by("-id")


@route("GET", f"{TRACK}submissions/", allow=logged_in, takes=SubmissionQuery, gives=SubmissionOut, many=True)
def list_submissions(scope: Scope, values: Values) -> Any:
    """List my team's submissions, or as an organizer everyone's."""
    return for_listing(_listed(scope, values))


@route(
    "POST",
    f"{TRACK}submissions/",
    allow=may_upload,
    takes=SubmitIn,
    gives=SubmissionDetailOut,
    status=201,
    form=Form(to_result, "new/", "Submit", template="tracks/submit.html", context=_submit_page),
)
def submit(scope: Scope, values: Values) -> Submission:
    """Submit predictions.

    The answer comes at once, with the status `waiting`. Ask for the submission until `pending` is false.
    """
    file, upload, behalf = (values.pop(name, None) for name in ("file", "upload", "team"))
    if (file is None) == (upload is None):
        raise Refused("Send the predictions as `file`, or name a finished `upload`.")
    phase = scope.phase_called(values.pop("phase", None))
    purpose = values.pop("purpose", Submission.Purpose.ENTRY)
    as_organizer = bool(behalf) or purpose == Submission.Purpose.UNRANKED
    if as_organizer:
        organizer(scope)
    team = (
        get_object_or_404(scope.challenge.teams, pk=behalf)
        if behalf
        else teams.ensure_team(scope.challenge, scope.user)
    )
    submission = services.submit(
        phase=phase,
        team=team,
        author=scope.user,
        upload=uploads.get_finished_upload(scope.user, upload) if upload else store.keep_uploaded(file),
        purpose=purpose,
        split=values.pop("split", ""),
        key=values.pop("idempotency_key", "") or scope.request.headers.get("Idempotency-Key", "")[:200],
        on_behalf=as_organizer,
        about=values,
    )
    if as_organizer:
        action = "Score a file unranked" if purpose == Submission.Purpose.UNRANKED else "Submit on a team's behalf"
        record(scope, scope.challenge, action, {"team": team.name, "submission": submission.pk})
    return submission


@route("GET", f"{TRACK}submissions/export/", allow=logged_in, takes=SubmissionQuery, media="text/csv")
def export_submissions(scope: Scope, values: Values) -> HttpResponse:
    """Export the same list as CSV."""
    text = spreadsheets.for_spreadsheets(
        *listing.table_of(_listed(scope, values), scope.track, scope.phases, scope.viewer)
    )
    return attachment(text, f"{scope.track.slug}-submissions.csv", "text/csv; charset=utf-8")


@route("GET", SUBMISSION, allow=logged_in, gives=SubmissionDetailOut)
def get_submission(scope: Scope, values: Values) -> Submission:
    """Get a submission's status and scores."""
    return scope.submission


@route(
    "PATCH",
    SUBMISSION,
    allow=teammate,
    takes=MethodIn,
    gives=SubmissionDetailOut,
    form=Form(to_result, "edit/", initial=lambda scope: vars(scope.submission)),
)
def describe_submission(scope: Scope, values: Values) -> Submission:
    """Describe the method.

    A change takes away the verified mark, which was given to the old description.
    """
    submission = scope.submission
    if changed := {name: value for name, value in values.items() if getattr(submission, name) != value}:
        Submission.objects.filter(pk=submission.pk).update(**changed, verified=False)
        submission.refresh_from_db()
    return submission


@route("GET", f"{SUBMISSION}file/", allow=logged_in, media=BINARY)
def download_submission(scope: Scope, values: Values) -> HttpResponseBase:
    """Download the submitted file."""
    if scope.submission.file is None:
        raise Http404
    return serving.stored(scope.request, scope.submission.file, scope.submission.file_name)


@route(
    "POST", f"{SUBMISSION}cancel/", allow=teammate, gives=SubmissionDetailOut, form=Form(to_result, button="Cancel it")
)
def cancel_submission(scope: Scope, values: Values) -> Submission:
    """Cancel a waiting submission."""
    return services.cancel(scope.submission)


@route(
    "POST",
    f"{SUBMISSION}final/",
    allow=teammate,
    takes=FinalIn,
    gives=SubmissionDetailOut,
    form=Form(to_result, initial=lambda scope: {"final": True}),
)
def choose_final(scope: Scope, values: Values) -> Submission:
    """Choose a final entry.

    Places that a team leaves open go to its best public entries.
    """
    return services.choose_final(scope.submission, values.get("final", True))


@route(
    "POST",
    f"{SUBMISSION}exclude/",
    allow=organizer,
    takes=ReasonIn,
    gives=SubmissionDetailOut,
    form=Form(to_result, initial=lambda scope: {"reason": scope.submission.excluded_for}),
    logged_as=lambda values: "Exclude an entry" if values["reason"] else "Readmit an entry",
)
def exclude_submission(scope: Scope, values: Values) -> Submission:
    """Exclude an entry.

    The team's next best takes its place.
    """
    return services.exclude(scope.submission, reason_for(scope.submission, values))


@route(
    "POST",
    f"{SUBMISSION}verify/",
    allow=organizer,
    takes=VerifiedIn,
    gives=SubmissionDetailOut,
    form=Form(to_result, initial=lambda scope: {"verified": True}),
)
def verify_submission(scope: Scope, values: Values) -> Submission:
    """Mark an entry as verified."""
    scope.submission.verified = values.get("verified", True)
    scope.submission.save(update_fields=["verified"])
    return scope.submission
