"""Who took part, and exactly what they were scored on."""

from datetime import datetime
from importlib.metadata import version

import msgspec
from django.db.models import Count, QuerySet

from flawboard_eval.comparing.resampling import RESAMPLES
from flawboard_site.challenges.models import Challenge, Phase, Registration
from flawboard_site.challenges.overall import Overall, is_final, overall_of
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.leaderboards.selectors.boards import Board
from flawboard_site.submissions.models import Submission

ALL_TRACKS = "All tracks"


class TrackProvenance(msgspec.Struct, frozen=True, kw_only=True):
    track: str
    phase: str
    part: str
    final: bool
    published_at: datetime | None
    task: str
    metric: str
    options: object  # The task's `Options`, with its defaults spelt out.
    max_latency_ms: float | None
    generation: object  # The fixed recipe, where entries are training sets.
    dataset: str
    dataset_version: int
    dataset_hash: str
    synthetic: bool
    split: str
    truth_hash: str
    images: int  # Those that the board is scored on.
    scorer_version: int
    final_entries: int


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    challenge: str
    flawboard_version: str
    resamples: int
    overall: Overall | None
    tracks: list[TrackProvenance]


class Participation(msgspec.Struct, frozen=True, kw_only=True):
    """In all phases but a permanent one. The organizers' baselines are counted apart."""

    track: str
    people: int  # Of all tracks: those who registered and were admitted. Of one: the members of its teams.
    teams: int  # With a scored entry.
    entries: int  # Scored.
    refused_files: int
    excluded_teams: int
    ranked_teams: int
    baselines: int


def provenance_of(challenge: Challenge, boards: list[Board]) -> Provenance:
    return Provenance(
        challenge=challenge.slug,
        flawboard_version=version("flawboard"),
        resamples=RESAMPLES,
        overall=overall_of(challenge),
        tracks=list(map(_track_provenance, boards)),
    )


def _track_provenance(board: Board) -> TrackProvenance:
    """The phase says which version its scores are from."""
    phase = board.phase
    track = phase.track
    split = phase.split
    subsets = ScoringConfig.of(track, split).subset_names
    return TrackProvenance(
        track=track.slug,
        phase=phase.slug,
        part=board.part,
        final=is_final(phase),
        published_at=phase.published_at,
        task=track.task,
        metric=track.metric,
        options=msgspec.structs.asdict(track.kind.options({})) | track.options,
        max_latency_ms=track.max_latency_ms,
        generation=track.generation,
        dataset=split.version.dataset.slug,
        dataset_version=split.version.number,
        dataset_hash=split.version.digest,
        synthetic=split.version.dataset.synthetic,
        split=split.name,
        truth_hash=split.truth_hash,
        images=split.images.filter(part=board.part, subset__in=subsets, defective__isnull=False).count(),
        scorer_version=phase.scorer_version,
        final_entries=phase.final_entries,
    )


def participation_in(challenge: Challenge, boards: list[Board]) -> list[Participation]:
    """For each track, and then for all together."""
    people = _registered_in_time(challenge, [board.phase for board in boards])
    counts = [_participation(challenge, board.phase.track.title, [board], people) for board in boards]
    admitted = people.filter(status=Registration.Status.APPROVED).count()
    return [*counts, msgspec.structs.replace(_participation(challenge, ALL_TRACKS, boards, people), people=admitted)]


def _registered_in_time(challenge: Challenge, phases: list[Phase]) -> QuerySet[Registration]:
    """Whoever joins after the end, as for a permanent phase, took no part in it."""
    if not all(map(is_final, phases)):
        return challenge.registrations.all()
    return challenge.registrations.filter(created_at__lte=max(filter(None, (phase.published_at for phase in phases))))


def _participation(
    challenge: Challenge, title: str, boards: list[Board], people: QuerySet[Registration]
) -> Participation:
    entries = Submission.objects.filter(
        phase__track__in=[board.phase.track for board in boards],
        phase__permanent=False,
        purpose=Submission.Purpose.ENTRY,
        team__baseline=False,
    )
    by_status = dict(entries.values_list("status").annotate(Count("id")))
    teams = challenge.teams.filter(pk__in=entries.filter(status=Submission.Status.SCORED).values("team"))
    ranked = {row.submission.team for board in boards for row in board.rows if row.rank}
    baselines = sum(team.baseline for team in ranked)
    return Participation(
        track=title,
        people=people.filter(team__in=teams).count(),
        teams=teams.count(),
        entries=by_status.get(Submission.Status.SCORED, 0),
        refused_files=by_status.get(Submission.Status.REFUSED, 0),
        excluded_teams=teams.exclude(excluded_for="").count(),
        ranked_teams=len(ranked) - baselines,
        baselines=baselines,
    )
