"""What a team can do with its submissions: enter, cancel, and choose as final."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import GRACE, Phase
from flawboard_site.challenges.splits import serves
from flawboard_site.datasets.models import Split
from flawboard_site.files.store import Received
from flawboard_site.jobs import queue
from flawboard_site.leaderboards import standings
from flawboard_site.submissions import ladder, quotas
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied, Forbidden, PhaseClosed, TooLarge

Purpose = Submission.Purpose


def counts_from(upload: Received) -> datetime:
    """A submission counts by when its upload finished, but an old upload cannot be saved up for after a deadline."""
    now = timezone.now()
    return upload.at if now - upload.at <= GRACE else now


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
    about: Mapping[str, Any] | None = None,
    on_behalf: bool = False,
) -> Submission:
    """Enter a finished upload and queue its scoring. On a team's behalf, neither quota nor window applies."""
    team.lock()  # Two uploads at once must not share the last slot.
    if key and (earlier := Submission.objects.filter(author=author, idempotency_key=key).first()):
        if (earlier.file_id, earlier.phase.track_id, earlier.purpose) != (upload.file.pk, phase.track_id, purpose):
            raise Denied("This idempotency key was used for another submission. Use a new one for each.")
        return earlier
    if upload.file.size > settings.SUBMISSION_BYTES:
        raise TooLarge(f"The file has {upload.file.size:,} bytes; the limit is {settings.SUBMISSION_BYTES:,}.")
    if purpose == Purpose.UNRANKED and phase.track.generation:
        raise Refused("A data-generation track has no unranked runs. Score the training set under a baseline team.")
    if team.excluded_for and purpose != Purpose.UNRANKED:
        raise Forbidden(f"This team is excluded: {team.excluded_for}")
    phase.lock()
    when, charged = counts_from(upload), purpose == Purpose.ENTRY and not on_behalf
    if phase.state_at(when) == "upcoming":
        when = timezone.now()
    if purpose == Purpose.ENTRY and (phase.published_at or not on_behalf):
        _require_open(phase, when)
    if author and not on_behalf:
        quotas.require_pace(author, purpose)
    quota = quotas.quota_of(team, phase, when)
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
        received_at=when,
        idempotency_key=key,
        extra=charged and quota.ordinary == 0,
        **(about or {}),
    )
    if charged:
        submission.charged.add(team)
    queue.enqueue(queue.VET if phase.track.generation else queue.SCORE, submission.pk)
    return submission


def submit_for_seed(entry: Submission, upload: Received, about: Mapping[str, Any]) -> Submission:
    """Enter the predictions of one model that was trained on a data-generation entry."""
    entry.refresh_from_db()
    submission = entry.children.create(
        phase=entry.phase,
        team=entry.team,
        purpose=Purpose.SEED,
        file=upload.file,
        file_name=upload.name,
        received_at=upload.at,
        withheld=entry.phase.ladder_margin is not None,  # Its figures would give its parent's away.
        **about,
    )
    queue.enqueue(queue.SCORE, submission.pk)
    return submission


def _require_open(phase: Phase, when: datetime) -> None:
    state = phase.state_at(when)
    if state == "upcoming":
        raise PhaseClosed(f"“{phase.title}” opens at {phase.opens_at:%Y-%m-%d %H:%M %Z}.", phase.opens_at)
    if state != "open":
        raise PhaseClosed(f"“{phase.title}” is {state}, and takes no entries.")


def practice_splits(phase: Phase) -> list[Split]:
    """Those with open labels that can score this track; the validation split first."""
    track = phase.track
    splits = [
        split
        for split in track.version.splits.all()
        if not split.secret and not track.generation and serves(split, track.task)
    ]
    return sorted(splits, key=lambda split: (split.name != "val", split.name == "train"))


def _practice_split(phase: Phase, name: str) -> Split:
    splits = practice_splits(phase)
    for split in splits:
        if name in ("", split.name):
            return split
    raise Refused(
        f"Practice needs a split with open labels. Here those are: {some(one.name for one in splits) or 'none'}."
    )


def cancel(submission: Submission) -> Submission:
    waiting = Submission.objects.filter(pk=submission.pk, status=Submission.Status.WAITING)
    waiting.update(status=Submission.Status.CANCELLED)
    submission.refresh_from_db()
    if submission.status != Submission.Status.CANCELLED:
        raise Denied(f"Only a waiting submission can be cancelled, and this one is {submission.status}.")
    return submission


def _has_room_as_final(submission: Submission) -> bool:
    others = submission.team.submissions.filter(phase=submission.phase, final=True, excluded_for="")
    return others.exclude(pk=submission.pk).count() < submission.phase.final_entries


@transaction.atomic
def choose_final(submission: Submission, final: bool) -> Submission:
    team, phase = submission.team, submission.phase
    team.lock()
    phase.lock()
    if phase.state == "closed":
        raise PhaseClosed("The phase has closed, so the final entries are fixed.")
    if (submission.purpose, submission.status, submission.excluded_for) != (
        Purpose.ENTRY,
        Submission.Status.SCORED,
        "",
    ):
        raise Denied("Only a scored entry can be final: not a check, a practice or unranked run, or an excluded entry.")
    if final and not _has_room_as_final(submission):
        raise Denied(f"A team chooses at most {phase.final_entries} final entries. Unmark one first.")
    submission.final = final
    submission.save(update_fields=["final"])
    standings.refresh(team, phase)
    return submission


@transaction.atomic
def exclude(submission: Submission, reason: str) -> Submission:
    """Take an entry off the boards. An empty reason puts it back, as final only if its place is still free."""
    submission.team.lock()
    submission.phase.lock()
    submission.excluded_for = reason
    submission.refresh_from_db(fields=["final"])
    submission.final &= _has_room_as_final(submission)
    submission.save(update_fields=["excluded_for", "final"])
    ladder.reconsider(submission.phase, submission.team)
    standings.refresh(submission.team, submission.phase)
    return submission
