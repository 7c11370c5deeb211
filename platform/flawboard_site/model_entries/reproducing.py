"""Reproducing an entry of predictions: its team attaches the model, and an organizer has that run and compared."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import brief
from flawboard_site.accounts.models import User
from flawboard_site.challenges.missing_task import require_task
from flawboard_site.challenges.models import Track
from flawboard_site.events.services import record
from flawboard_site.files import store
from flawboard_site.jobs import queue
from flawboard_site.model_entries import events
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.queueing import enqueue_for
from flawboard_site.submissions.size_limits import model_size_limit
from flawboard_site.web.errors import Denied

DEFAULT_TOLERANCE = 0.005


def _lock_scored_entry(entry: Submission) -> None:
    entry.lock_team()
    entry.refresh_from_db()
    track = entry.phase.track
    is_scored_entry = entry.purpose == Submission.Purpose.ENTRY and entry.status == Submission.Status.SCORED
    if track.entries != Track.Entries.PREDICTIONS or not is_scored_entry or entry.file_id is None:
        raise Denied("Only a scored entry of predictions can be reproduced.")
    if not require_task(track.task).writer:
        raise Denied(f"The {track.task} task cannot run models.")


@transaction.atomic
def attach_model(entry: Submission, upload: store.Received, *, actor: User) -> Submission:
    """Nothing is run. Another file takes the mark away, which was given to the old one."""
    _lock_scored_entry(entry)
    store.require_size(upload.file.size, model_size_limit())
    if entry.model_file_id == upload.file.pk:
        return entry
    if not entry.takes_a_model:
        raise Denied(f"{entry.model_name} stays attached until an organizer has run it. Then it can be replaced.")
    entry.model_file = upload.file
    entry.model_name = brief(upload.name[-200:], 200)
    entry.reproduced_within = None
    entry.save(update_fields=["model_file", "model_name", "reproduced_within"])
    details = {**entry.names_for_audit_log(), "sha256": upload.file.pk}
    record(events.MODEL_ATTACHED, entry, actor=actor, details=details)
    return entry


@transaction.atomic
def reproduce(entry: Submission, tolerance: float, *, actor: User) -> Submission:
    """Queue an unranked run of the attached model, and return it. Asking again while that is pending gives the same."""
    _lock_scored_entry(entry)
    if entry.model_file is None:
        raise Denied("Its team has not attached a model to this entry.")
    pending = entry.reproductions.filter(status__in=Submission.PENDING, file=entry.model_file, tolerance=tolerance)
    if earlier := pending.first():
        return earlier
    run = entry.reproductions.create(
        phase=entry.phase,
        team=entry.team,
        author=actor,
        purpose=Submission.Purpose.UNRANKED,
        file=entry.model_file,
        file_name=entry.model_name,
        received_at=timezone.now(),
        method=f"The model of #{entry.pk}",
        tolerance=tolerance,
    )
    enqueue_for(run, queue.RUN_MODEL)
    details = {**entry.names_for_audit_log(), "tolerance": f"{tolerance:g}"}
    record(events.REPRODUCTION_STARTED, entry, actor=actor, person=entry.author, details=details)
    return run


@dataclass(frozen=True)
class Agreement:
    """On one part, by the ranking metric."""

    part: str
    entered: float | None
    reproduced: float | None
    agrees: bool


def _scores(submission: Submission) -> dict[str, float | None]:
    evaluations = submission.evaluations.filter(scoring_key=submission.phase.scoring_key)
    metric = submission.phase.track.metric
    return {part: metrics.get(metric) for part, metrics in evaluations.values_list("part", "metrics")}


def agreements(run: Submission) -> list[Agreement]:
    """Until the private board is published only the public part counts, since the mark is shown to all."""
    assert run.reproduces
    assert run.tolerance is not None
    entered = _scores(run.reproduces)
    found = []
    for part, score in sorted(_scores(run).items(), key=lambda pair: pair[0] != PUBLIC):
        if part == PUBLIC or run.phase.published_at:
            claimed = entered.get(part)
            agrees = claimed is not None and score is not None and abs(claimed - score) <= run.tolerance
            found.append(Agreement(part, claimed, score, agrees))
    return found


def judge(run: Submission) -> None:
    """A submission has been scored. If it is such a run, the latest one decides on its entry's mark."""
    entry = run.reproduces
    if entry is None or entry.model_file_id != run.file_id:
        return
    compared = agreements(run)
    agrees = bool(compared) and all(agreement.agrees for agreement in compared)
    entry.reproduced_within = run.tolerance if agrees else None
    entry.save(update_fields=["reproduced_within"])
    if agrees:
        details = {**entry.names_for_audit_log(), "tolerance": f"{run.tolerance:g}"}
        record(events.REPRODUCED, entry, actor=None, person=entry.author, details=details)
