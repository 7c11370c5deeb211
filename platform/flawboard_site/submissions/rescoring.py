"""Score a track's submissions again for a switch. Its boards then change in one step, and old evaluations are kept."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Concat

from flawboard_eval import SCORER_VERSION
from flawboard_eval.refusals import Refused
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.challenges.splits import serves
from flawboard_site.datasets.models import Split
from flawboard_site.events.services import record
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import events, ladder, switches
from flawboard_site.submissions.kinds import PredictionsPending, evaluate_submission
from flawboard_site.submissions.models import Evaluation, Rescored, Submission
from flawboard_site.submissions.truths import truth_for

Status = Submission.Status
Purpose = Submission.Purpose
TURN_SECONDS = 5.0  # After so long, a rescoring lets the other jobs of its queue go first.


@dataclass(frozen=True)
class Batch:
    """The submissions of a phase that move to one config: its practice runs on one split, or all its others."""

    phase: Phase
    practice_split: Split | None
    config: ScoringConfig

    @property
    def submissions(self) -> QuerySet[Submission]:
        return self.phase.submissions.filter(practice_split=self.practice_split)

    @property
    def outcome(self) -> QuerySet[Rescored]:
        """For use inside a query of submissions."""
        return Rescored.objects.filter(submission=OuterRef("pk"), scoring_key=self.config.key)

    def remaining(self) -> QuerySet[Submission]:
        """Children come first, since their parent's result is made from theirs."""
        key = self.config.key
        under_key = Q(scoring_key__in=[key, ""] if self.phase.scoring_key == key else [key])
        evaluated = Exists(Evaluation.objects.filter(submission=OuterRef("pk"), scoring_key=key))
        scored = self.submissions.filter(status=Status.SCORED, file__isnull=False)
        return (
            scored.exclude(Exists(self.outcome))
            .exclude(under_key & evaluated)
            .order_by(F("parent").asc(nulls_last=True), "id")
        )


@dataclass(frozen=True)
class StagedResult:
    """One submission under its batch's config, still unsaved."""

    batch: Batch
    outcome: Rescored
    evaluations: list[Evaluation]

    def save(self) -> None:
        """Under the team's lock. Deleting an account takes that too, so nothing is written back after it."""
        submission = self.outcome.submission
        if self.batch.remaining().filter(pk=submission.pk).exists():
            submission.evaluations.filter(scoring_key=self.outcome.scoring_key).delete()
            Evaluation.objects.bulk_create(self.evaluations)
            self.outcome.save()


def _batches(track: Track) -> Iterator[Batch]:
    """A practice run keeps its labels, unless the track moves to a version that has an open split of that name."""
    target = track.target
    splits = {split.name: split for split in Split.objects.filter(version=target.version)}
    for phase in switches.switched_phases(track):
        yield Batch(phase, None, ScoringConfig(splits[phase.split.name], track.task, target.metric, target.options))
        for old in Split.objects.filter(pk__in=phase.submissions.values("practice_split")):
            new = splits.get(old.name) if target.version != track.version_id else None
            split = new if new and not (new.secret or new.withheld) and serves(new, track.task) else old
            yield Batch(phase, old, ScoringConfig(split, track.task, target.metric, target.options))


def run(job: Job) -> None:
    """The old boards take entries meanwhile. It goes round again for any that were not scored both ways."""
    switching = Track.objects.filter(pk=job.subject, pending__isnull=False, rescoring_halted=False)
    progress = queue.Progress(job)
    began = time.monotonic()
    awaits_models = False  # Each of them queues this job again once it has run.
    while not awaits_models and (track := switching.first()):
        work = _remaining_work(track)
        earlier = switches.staged(track).count()
        for done, (batch, submission_id) in enumerate(work, earlier):
            if switching.values_list("pending", flat=True).first() != track.pending:
                break
            progress("Rescoring", done, earlier + len(work))
            submission = Submission.objects.select_related("phase__track", "file", "team").get(pk=submission_id)
            try:
                _rescore(submission, batch, job)
            except PredictionsPending:
                awaits_models = True
            if time.monotonic() - began >= TURN_SECONDS and queue.give_way(job):
                return
        with queue.transaction_under_claim(job):
            _conclude(track)
    queue.finish(job)


def _remaining_work(track: Track) -> list[tuple[Batch, int]]:
    """The submissions that are still to be scored, by their ids."""
    work = []
    for batch in _batches(track):
        work += [(batch, submission_id) for submission_id in batch.remaining().values_list("pk", flat=True)]
    return work


def _rescore(submission: Submission, batch: Batch, job: Job) -> None:
    if submission.file is None:  # Its owner has deleted their account since the work was listed.
        return
    current = submission.evaluations.filter(scoring_key=submission.current_scoring_key)
    result = _evaluate(submission, batch, current.only("submission", "part", "ranking_value"))
    with queue.transaction_under_claim(job):
        submission.lock_team()
        result.save()


def _evaluate(submission: Submission, batch: Batch, current: Iterable[Evaluation]) -> StagedResult:
    if not batch.practice_split:
        truth_for(batch.config)  # A fault in the truth fails the whole rescoring, and is no entry's fault.
    outcome = Rescored(submission=submission, scoring_key=batch.config.key)
    evaluations: list[Evaluation] = []
    try:
        result = evaluate_submission(submission, batch.config)
    except Refused as refusal:
        outcome.refusal = str(refusal)
    else:
        evaluations = result.evaluations
        outcome.warnings = result.warnings
        outcome.counts = result.counts
    if submission.purpose == Purpose.ENTRY:
        outcome.loses_rank = bool(_ranked_parts(current) - _ranked_parts(evaluations))
    return StagedResult(batch, outcome, evaluations)


def _ranked_parts(evaluations: Iterable[Evaluation]) -> set[str]:
    return {evaluation.part for evaluation in evaluations if evaluation.ranking_value is not None}


def rescore_for_switch(submission: Submission, current: list[Evaluation]) -> StagedResult | None:
    """What a switch that is under way needs of a new submission.

    The worker that scores it works that out too. Otherwise many such workers could outrun the rescoring for ever, and
    a halted switch would not list the entries that have arrived since.
    """
    batch = _batch_of(submission) if current else None
    if batch and batch.config.key != current[0].scoring_key:
        with suppress(Refused, PredictionsPending):  # The rescoring job reports a fault in the truth.
            return _evaluate(submission, batch, current)
    return None


def _batch_of(submission: Submission) -> Batch | None:
    """None unless a switch that is under way covers it."""
    track = submission.phase.track
    for batch in _batches(track) if track.pending else ():
        if (batch.phase, batch.practice_split) == (submission.phase, submission.practice_split):
            return batch
    return None


def set_aside(submission: Submission, reason: str) -> None:
    """Its predictions could not be made. The switch goes on with the others, and halts before it would unrank it."""
    submission.lock_team()
    if batch := _batch_of(submission):
        current = submission.evaluations.filter(scoring_key=submission.current_scoring_key)
        loses_rank = submission.purpose == Purpose.ENTRY and bool(_ranked_parts(current))
        outcome = Rescored(submission=submission, scoring_key=batch.config.key, refusal=reason, loses_rank=loses_rank)
        StagedResult(batch, outcome, []).save()
        queue.enqueue_once(queue.RESCORE, batch.phase.track_id, timedelta())


def _conclude(track: Track) -> None:
    """Switch, or halt for a confirmation. While submissions remain to be scored, it does neither."""
    track.lock()
    if not track.pending or track.rescoring_halted:
        return
    for phase in switches.switched_phases(track):
        phase.lock()
    batches = list(_batches(track))
    if any(batch.remaining().exists() for batch in batches):
        return
    # A switch that was given up can have left the outcome that it was working on.
    switches.staged(track).exclude(scoring_key__in=[batch.config.key for batch in batches]).delete()
    if switches.losing_rank(track).exists():
        track.rescoring_halted = True
        track.save(update_fields=["rescoring_halted"])
        return
    target = track.target
    track.version_id = target.version
    track.metric = target.metric
    track.options = target.options
    track.pending = None
    track.save()
    for batch in batches:
        _switch(batch)
    switches.staged(track).delete()


def _switch(batch: Batch) -> None:
    phase = batch.phase
    config = batch.config
    outcome = batch.outcome
    batch.submissions.filter(Exists(outcome)).update(
        scoring_key=config.key,
        warnings=Subquery(outcome.values("warnings")),
        counts=Subquery(outcome.values("counts")),
        message="",
    )
    refusal = outcome.exclude(refusal="").values("refusal")
    unfit = Value("It no longer fits the track's data, so it has no score and no rank. ")
    batch.submissions.filter(Exists(refusal)).update(message=Concat(unfit, Subquery(refusal), output_field=TextField()))
    if batch.practice_split:
        batch.submissions.update(practice_split=config.split)
        return
    phase.split = config.split
    phase.scoring_key = config.key
    phase.scorer_version = SCORER_VERSION
    phase.save()
    ladder.reconsider(phase)
    record(events.PHASE_SWITCHED, phase, actor=None)


def fail(track_id: int, message: str) -> None:
    switching = Track.objects.filter(pk=track_id, pending__isnull=False)
    switching.update(pending=None, rescoring_halted=False, rescoring_fault=message)
