"""Scoring a submission again after the site has failed on it, or after its model has crashed."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet

from flawboard_site.accounts.models import User
from flawboard_site.challenges.missing_task import require_task
from flawboard_site.challenges.models import Track
from flawboard_site.events.services import record
from flawboard_site.submissions import events
from flawboard_site.submissions.kinds import kind_of
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.queueing import enqueue_for
from flawboard_site.web.errors import Denied

FAILED = Submission.Status.FAILED
CRASHED = Submission.Status.CRASHED  # The site may have been at fault all the same, which an organizer judges.


def failed_submissions(track: Track, statuses: Collection[str] = (FAILED,)) -> QuerySet[Submission]:
    """Those that can be scored again. Predictions that the site made from an entry are made anew with it."""
    failed = Submission.objects.filter(phase__track=track, status__in=statuses)
    return failed.filter(parent=None, file__isnull=False).order_by("id")


def score_again(submission: Submission, *, actor: User | None) -> Submission:
    uploaded = submission.parent or submission
    if not _restart(uploaded, actor):
        state = uploaded.status if uploaded.file_id else "without its file"
        raise Denied(f"Only a failed or crashed submission can be scored again, and this one is {state}.")
    return uploaded


def score_failed_again(track: Track, *, actor: User | None) -> list[Submission]:
    """Each in a transaction of its own, since one that held several teams' locks could deadlock."""
    failed = list(failed_submissions(track).select_related("phase__track"))
    return [submission for submission in failed if _restart(submission, actor)]


@transaction.atomic
def _restart(submission: Submission, actor: User | None) -> bool:
    """It keeps its time of arrival, so neither the deadline nor the quota is asked again. False if it cannot be."""
    track = submission.phase.track
    require_task(track.task)
    submission.team = submission.lock_team()
    submission.phase.lock()
    ended = failed_submissions(track, (FAILED, CRASHED)).filter(pk=submission.pk)
    restarted = ended.update(status=Submission.Status.WAITING, message="")
    submission.refresh_from_db(fields=["status", "message", "file"])
    if not restarted:
        return False
    submission.children.all().delete()
    names = submission.names_for_audit_log()
    record(events.SCORED_AGAIN, submission, actor=actor, person=submission.author, details=names)
    enqueue_for(submission, kind_of(submission).job)
    return True
