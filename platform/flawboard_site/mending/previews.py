"""How a track's boards would stand on a later version, and moving it there.

A job scores the entries as a rescoring would, under the key that they will have. The boards are then ranked by the
same functions as the real ones, so they hold for as long as the entries do.
"""

import time
from dataclasses import dataclass, field, replace
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from flawboard_eval.datasets.model import PRIVATE
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.growth import count_new_images
from flawboard_site.challenges.inputs import TrackInput
from flawboard_site.challenges.models import Phase, SwitchTarget, Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.challenges.services import tracks
from flawboard_site.challenges.splits import scorable_split
from flawboard_site.datasets.models import Version
from flawboard_site.datasets.services import versions
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.leaderboards.selectors.standings import standing_entries
from flawboard_site.mending.models import Misfit
from flawboard_site.mending.selectors import later_version
from flawboard_site.mending.services import is_outdated
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.model_entries.selectors import run_covering
from flawboard_site.submissions import ladder
from flawboard_site.submissions.entries import Entry, load_entries, rankable_evaluations
from flawboard_site.submissions.kinds import evaluate_submission
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.rescoring import TURN_SECONDS
from flawboard_site.submissions.truths import truth_for
from flawboard_site.web.errors import Denied

RETRY_AFTER = timedelta(minutes=1)  # A job that failed.


@dataclass(frozen=True)
class Move:
    """One team on one board. None is no place on it."""

    team: str
    rank_before: int | None
    rank_after: int | None
    score_before: float | None
    score_after: float | None

    @property
    def places_gained(self) -> int:
        return self.rank_before - self.rank_after if self.rank_before and self.rank_after else 0


@dataclass(frozen=True)
class BoardMoves:
    phase: Phase
    part: str
    moves: list[Move]


@dataclass(frozen=True)
class Preview:
    track: Track
    boards: list[BoardMoves] = field(default_factory=list)
    waiting: int = 0  # The entries that are still to be scored.
    new_images: int = 0  # Those to be scored that no entry has predicted on.
    obstacle: str = ""  # Why the track cannot move.
    fault: str = ""  # Why there is no preview.

    @property
    def needs_own_track(self) -> bool:
        """Predictions cannot answer for images that came later. A model is simply run on them."""
        return bool(self.new_images) and not self.track.runs_models


def _configs(track: Track, version: Version) -> dict[Phase, ScoringConfig]:
    """Raises Refused if the track cannot use the version."""
    tracks.require_submissions_fit(track, track.kind, version)
    target = SwitchTarget(version.pk, track.metric, track.options)
    configs = {}
    for phase in track.phases.select_related("split"):
        configs[phase] = ScoringConfig.of(track, scorable_split(version, phase.split.name, track.task, target))
    return configs


def _unscored(phase: Phase, config: ScoringConfig) -> QuerySet[Submission]:
    entries = phase.submissions.filter(status=Submission.Status.SCORED, purpose=Submission.Purpose.ENTRY)
    unscored = entries.exclude(evaluations__scoring_key=config.key).exclude(misfits__scoring_key=config.key)
    return unscored.filter(file__isnull=False).order_by("id")


def _outlook(track: Track, version: Version) -> tuple[Preview, dict[Phase, ScoringConfig]]:
    """The preview without its boards, and what to score them under. There is nothing if they cannot be shown."""
    try:
        configs = _configs(track, version)
    except Refused as refusal:
        return Preview(track, obstacle=str(refusal)), {}
    new_images = count_new_images(track, version, SwitchTarget(version.pk, track.metric, track.options))
    if new_images:
        return Preview(track, new_images=new_images), {}
    for phase, config in configs.items() if track.runs_models else ():
        runs = (run_covering(entry, config.split, config.subset_names) for entry in _unscored(phase, config))
        if any(run is None or run.status == ModelRun.Status.WAITING for run in runs):
            return Preview(track, fault="Its models must first run on changed images, which the switch does."), {}
    return Preview(track), configs


def request_preview(track: Track, version: Version) -> Preview:
    """Queue the scoring that it still needs. `version` is the dataset's newest."""
    preview, configs = _outlook(track, version)
    waiting = sum(_unscored(phase, config).count() for phase, config in configs.items())
    if not waiting:
        return replace(preview, boards=[board for phase in configs for board in _boards(phase, configs[phase])])
    job = queue.latest(queue.PREVIEW, track.pk)
    if job and job.status == Job.Status.FAILED and job.finished_at and job.finished_at > timezone.now() - RETRY_AFTER:
        return replace(preview, fault=job.message)
    queue.enqueue_unless_pending(queue.PREVIEW, track.pk)
    return replace(preview, waiting=waiting)


def _boards(phase: Phase, config: ScoringConfig) -> list[BoardMoves]:
    before = standing_entries(load_entries(rankable_evaluations(phase)), phase)
    entries = load_entries(rankable_evaluations(phase, config.key))
    shown = ladder.no_longer_withheld(entries, phase)
    after = standing_entries(
        [entry._replace(withheld=False) if entry.submission in shown else entry for entry in entries], phase
    )
    names = dict(phase.track.challenge.teams.values_list("pk", "name"))
    boards = []
    for part in before:
        old = _places(before[part], config)
        new = _places(after[part], config)
        moves = []
        for team in new | old:
            rank_before, score_before = old.get(team, (None, None))
            rank_after, score_after = new.get(team, (None, None))
            moves.append(Move(names[team], rank_before, rank_after, score_before, score_after))
        if moves or part != PRIVATE:
            boards.append(BoardMoves(phase, part, moves))
    return boards


def _places(board: list[Entry], config: ScoringConfig) -> dict[int, tuple[int, float]]:
    """Each team's rank and score, the best first."""
    sign = config.ranking.sign
    return {entry.team: (rank, sign * (entry.ranking_value or 0.0)) for rank, entry in enumerate(board, 1)}


def run(job: Job) -> None:
    track = Track.objects.filter(pk=job.subject).first()
    version = track and later_version(track.version)
    configs = _outlook(track, version)[1] if track and version and version.is_imported else {}
    began = time.monotonic()
    for phase, config in configs.items():
        truth_for(config)  # A fault in the truth is no entry's fault.
        for submission in _unscored(phase, config).select_related("file", "team"):
            _score(submission, config, job)
            if time.monotonic() - began >= TURN_SECONDS and queue.give_way(job):
                return
    queue.finish(job)


def _score(submission: Submission, config: ScoringConfig, job: Job) -> None:
    try:
        evaluations = evaluate_submission(submission, config).evaluations
    except Refused:
        evaluations = []
    with queue.transaction_under_claim(job):
        submission.lock_team()  # A rescoring and the deletion of an account take it too.
        if not _unscored(submission.phase, config).filter(pk=submission.pk).exists():
            return
        Evaluation.objects.bulk_create(evaluations)
        if not evaluations:
            Misfit.objects.create(submission=submission, scoring_key=config.key)


@transaction.atomic
def take_up(track: Track, version: Version, viewer: Viewer) -> Track:
    """Publish a draft, and switch the track to it. Where the test set has grown, the version gets a new track."""
    if version.number <= track.version.number or not version.is_imported:
        raise Denied(f"The track is on version {track.version.number}, and can move only to a later one that is ready.")
    if is_outdated(version):
        raise Denied("Decisions have changed since this draft was made. Make the next version from them again.")
    preview, _ = _outlook(track, version)
    if preview.obstacle:
        raise Denied(preview.obstacle)
    if version.status != Version.Status.PUBLISHED:
        versions.publish(version, viewer)
    return tracks.edit_track(track, TrackInput(version=version.number), actor=viewer.user)
