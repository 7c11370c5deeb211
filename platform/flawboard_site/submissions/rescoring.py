"""Move a track to another version, metric or options. The boards switch in one step, and old evaluations are kept."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from flawboard_eval.refusals import Refused
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets.models import Split
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.leaderboards import standings
from flawboard_site.submissions import ladder
from flawboard_site.submissions.basis import Basis
from flawboard_site.submissions.examining import examine
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.truths import truth_for

Status = Submission.Status


def _bases(track: Track, target: Mapping[str, Any]) -> dict[Phase, Basis]:
    splits = {split.name: split for split in Split.objects.filter(version=target["version"])}
    return {
        phase: Basis(splits[phase.split.name], track.task, target["metric"], target["options"])
        for phase in track.phases.select_related("split")
    }


def _unscored(phase: Phase, basis: Basis) -> QuerySet[Submission]:
    entries = phase.submissions.filter(purpose=Submission.Purpose.ENTRY, status=Status.SCORED, file__isnull=False)
    return entries.exclude(evaluations__basis=basis.key).order_by("id")


def run(job: Job) -> None:
    """Entries that arrive meanwhile are scored the old way, and caught up with before the switch."""
    tracks, progress = Track.objects.filter(pk=job.subject, pending__isnull=False), queue.Progress(job)
    unreadable: dict[int, str] = {}
    while track := tracks.first():
        target = track.pending
        assert target
        bases = _bases(track, target)
        work = [
            (one, basis) for phase, basis in bases.items() for one in _unscored(phase, basis).exclude(pk__in=unreadable)
        ]
        for done, (submission, basis) in enumerate(work):
            progress("Rescoring", done, len(work))
            truth_for(basis)
            try:
                evaluations, _, _ = examine(submission, basis)
            except Refused as refusal:
                unreadable[submission.pk] = str(refusal)
                continue
            with queue.holding(job):
                Evaluation.objects.bulk_create(evaluations)
        with queue.holding(job):
            if _switch(track, target, unreadable):
                break
    queue.finish(job)


def _switch(track: Track, target: dict[str, Any], unreadable: dict[int, str]) -> bool:
    track.refresh_from_db(from_queryset=Track.objects.select_for_update(no_key=True))
    bases = _bases(track, target)
    for phase in bases:
        phase.lock()
    if track.pending != target or any(_unscored(*pair).exclude(pk__in=unreadable).exists() for pair in bases.items()):
        return False
    for id, message in unreadable.items():
        Submission.objects.filter(pk=id).update(
            message=f"It no longer fits the track's data, and is unranked. {message}"
        )
    track.version_id, track.metric, track.options, track.pending = (
        target["version"],
        target["metric"],
        target["options"],
        None,
    )
    track.save()
    for phase, basis in bases.items():
        phase.split, phase.basis = basis.split, basis.key
        phase.save()
        phase.submissions.filter(status=Status.SCORED, evaluations__basis=basis.key).exclude(message="").update(
            message=""
        )
        ladder.reconsider(phase)
        standings.rebuild(phase)
    return True


def fail(track: int, message: str) -> None:
    Track.objects.filter(pk=track).update(pending=None, rescoring_fault=message)
