"""What can be done with a submission: enter, describe, cancel, choose as final, exclude and verify."""

from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.models import User
from flawboard_site.challenges.missing_task import require_task
from flawboard_site.challenges.models import GRACE, Phase
from flawboard_site.datasets.models import Split
from flawboard_site.events.changes import assign
from flawboard_site.events.services import record
from flawboard_site.files.store import Received, require_size
from flawboard_site.jobs import queue
from flawboard_site.submissions import events, ladder, quotas
from flawboard_site.submissions.kinds import kind_of, kind_taken_by
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.queueing import enqueue_for
from flawboard_site.submissions.selectors import practice_splits
from flawboard_site.submissions.serializers.inputs import MethodInput
from flawboard_site.submissions.timing import why_unranked
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied, Forbidden, PhaseClosed
from flawboard_site.web.inputs import UNSET

Purpose = Submission.Purpose
UNDESCRIBED = MethodInput()


@transaction.atomic
def submit(
    *,
    phase: Phase,
    team: Team,
    author: User | None,
    upload: Received,
    purpose: str = Purpose.ENTRY,
    split: str = "",
    key: str = "",
    about: MethodInput = UNDESCRIBED,
    on_behalf: bool = False,
) -> Submission:
    """Enter a finished upload and queue its scoring. On a team's behalf, neither quota nor window applies.

    A retry with the same idempotency `key` gives the submission that the first request made.
    """
    team.lock()  # Two uploads at once must not share the last slot.
    earlier = Submission.objects.filter(author=author, idempotency_key=key).first() if key else None
    if earlier:
        if (earlier.file_id, earlier.phase.track_id, earlier.purpose) != (upload.file.pk, phase.track_id, purpose):
            raise Denied("This idempotency key was used for another submission. Use a new one for each.")
        return earlier
    require_task(phase.track.task)
    phase.lock()
    kind = kind_taken_by(phase.track)
    if author:  # What the site made itself takes no user's room.
        require_size(upload.file.size, kind.size_limit)
    if purpose in kind.refused_purposes:
        raise Refused(kind.refused_purposes[purpose])
    if team.excluded_for and purpose != Purpose.UNRANKED:
        raise Forbidden(f"This team is excluded: {team.excluded_for}")
    received_at = _time_received(upload, phase)
    if purpose == Purpose.ENTRY and (phase.has_ended or not on_behalf):
        _require_open(phase, received_at)
    if author and not on_behalf:
        kind.admit(author)
        quotas.require_pace(author, purpose, kind.size_limit)
    quota = quotas.quota_of(team, phase, received_at)
    charged = purpose == Purpose.ENTRY and not on_behalf
    if charged:
        quota.require_slot()
    submission = Submission.objects.create(
        phase=phase,
        team=team,
        author=author,
        purpose=purpose,
        practice_split=_practice_split(phase, split) if purpose == Purpose.PRACTICE else None,
        file=upload.file,
        file_name=brief(upload.name[-200:], 200),
        received_at=received_at,
        idempotency_key=key,
        extra=charged and quota.ordinary == 0,
        **_as_stated(about, phase).model_fields(),
    )
    if charged:
        submission.charged.add(team)
    enqueue_for(submission, kind.job)
    record(events.SUBMITTED, submission, actor=author)
    if author and on_behalf:
        deed = events.SUBMITTED_UNRANKED if purpose == Purpose.UNRANKED else events.SUBMITTED_FOR_TEAM
        record(deed, submission, actor=author, details=submission.names_for_audit_log())
    return submission


def _as_stated(about: MethodInput, phase: Phase) -> MethodInput:
    """A time that a team states must not stand beside one that the site has measured."""
    return replace(about, milliseconds=UNSET) if phase.track.runs_models else about


def _time_received(upload: Received, phase: Phase) -> datetime:
    """A submission counts by when its upload finished, but an old upload cannot be saved up for after a deadline."""
    now = timezone.now()
    if now - upload.at > GRACE or phase.state_at(upload.at) == "upcoming":
        return now
    return upload.at


def _require_open(phase: Phase, when: datetime) -> None:
    state = phase.state_at(when)
    if state == "upcoming":
        raise PhaseClosed(f"“{phase.title}” opens at {phase.opens_at:%Y-%m-%d %H:%M %Z}.", phase.opens_at)
    if state != "open":
        raise PhaseClosed(f"“{phase.title}” is {state}, and takes no entries.")


def _practice_split(phase: Phase, name: str) -> Split:
    splits = practice_splits(phase)
    for split in splits:
        if name in ("", split.name):
            return split
    names = some(split.name for split in splits) or "none"
    raise Refused(f"Practice needs a split with open labels. Here those are: {names}.")


@transaction.atomic
def submit_child(parent: Submission, upload: Received, about: MethodInput) -> Submission:
    """Enter predictions that the site has made from an entry of another kind."""
    parent.refresh_from_db()
    child = parent.children.create(
        phase=parent.phase,
        team=parent.team,
        purpose=Purpose.SEED,
        file=upload.file,
        file_name=upload.name,
        received_at=upload.at,
        withheld=parent.phase.ladder_margin is not None,  # Its figures would give its parent's away.
        **about.model_fields(),
    )
    enqueue_for(child, queue.SCORE)
    return child


def describe(submission: Submission, about: MethodInput) -> Submission:
    """A change takes away the verified mark, which was given to the old description."""
    moves_threshold = about.threshold not in (UNSET, submission.threshold)
    if moves_threshold and submission.phase.state == "closed":
        raise PhaseClosed("The phase has closed, so the declared threshold is fixed.")
    if changes := assign(submission, _as_stated(about, submission.phase).model_fields()):
        submission.verified = False
        submission.save(update_fields=["verified", *(change.field for change in changes)])
    return submission


@transaction.atomic
def cancel(submission: Submission, *, actor: User | None) -> Submission:
    if kind_of(submission).cancel(submission):
        record(events.CANCELLED, submission, actor=actor)
    return submission


def _lock(submission: Submission) -> None:
    """Take its team's lock and then its phase's, and read its marks as they now stand."""
    submission.team = submission.lock_team()
    submission.phase.lock()
    submission.refresh_from_db(fields=["status", "final", "verified", "excluded_for"])


def _has_room_as_final(submission: Submission) -> bool:
    finals = submission.team.submissions.filter(phase=submission.phase, final=True, excluded_for="")
    return finals.exclude(pk=submission.pk).count() < submission.phase.final_entries


@transaction.atomic
def choose_final(submission: Submission, final: bool, *, actor: User | None) -> Submission:
    _lock(submission)
    if submission.phase.permanent:
        raise Denied("A permanent phase has no private board, so there are no final entries to choose.")
    if submission.phase.state == "closed":
        raise PhaseClosed("The phase has closed, so the final entries are fixed.")
    scored_entry = submission.purpose == Purpose.ENTRY and submission.status == Submission.Status.SCORED
    if not scored_entry or submission.excluded_for:
        raise Denied("Only a scored entry can be final: not a check, a practice or unranked run, or an excluded entry.")
    if final and (reason := why_unranked(submission, submission.phase.track)):
        raise Denied(f"{reason} So it cannot be final.")
    if final and not _has_room_as_final(submission):
        raise Denied(f"A team chooses at most {submission.phase.final_entries} final entries. Unmark one first.")
    if changes := assign(submission, {"final": final}):
        submission.save(update_fields=["final"])
        record(events.FINAL_CHOSEN, submission, actor=actor, changes=changes)
    return submission


@transaction.atomic
def exclude(submission: Submission, reason: str, *, actor: User | None) -> Submission:
    """Take an entry off the boards. An empty reason puts it back, as final only if its place is still free."""
    _lock(submission)
    still_final = submission.final and _has_room_as_final(submission)
    changes = assign(submission, {"excluded_for": reason, "final": still_final})
    if not changes:
        return submission
    submission.save(update_fields=["excluded_for", "final"])
    ladder.reconsider(submission.phase, submission.team)
    deed = events.EXCLUDED if reason else events.READMITTED
    names = submission.names_for_audit_log()
    record(deed, submission, actor=actor, person=submission.author, changes=changes, details=names)
    return submission


@transaction.atomic
def verify(submission: Submission, verified: bool, *, actor: User | None) -> Submission:
    if changes := assign(submission, {"verified": verified}):
        submission.save(update_fields=["verified"])
        names = submission.names_for_audit_log()
        record(events.VERIFIED, submission, actor=actor, person=submission.author, changes=changes, details=names)
    return submission
