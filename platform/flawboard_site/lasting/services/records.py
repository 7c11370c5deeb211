"""Recording what the boards show, so that it can be cited. Callers hold the phase's lock."""

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.challenges.models import ENDED, Phase, Track
from flawboard_site.challenges.splits import open_labels_notice
from flawboard_site.datasets.models import Split
from flawboard_site.events.services import record
from flawboard_site.lasting import events
from flawboard_site.lasting.models import (
    FrozenBoard,
    FrozenRow,
    Provenance,
    RecordedFigure,
    RecordedResult,
    RecordedScoring,
)
from flawboard_site.leaderboards.models import Standing
from flawboard_site.leaderboards.selectors.places import stored_places, with_fresh_ranges
from flawboard_site.leaderboards.selectors.ranges import ranges_are_outdated
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.results import figures_of
from flawboard_site.teams.models import Team

Cause = FrozenBoard.Cause


def keep_up(phase: Phase, team: Team | None = None) -> None:
    """Record what the phase's boards show and no page holds yet. `team` is the only one that may have moved."""
    scoring = _present_scoring(phase)
    standings = phase.standings.filter(team=team) if team else phase.standings.all()
    _record_results(scoring, _entries_on(standings.filter(part=PUBLIC)), PUBLIC)
    if phase.has_ended:
        _freeze(scoring)


def keep_up_with_entry(submission: Submission) -> None:
    if submission.purpose == Submission.Purpose.ENTRY:
        keep_up(submission.phase, submission.team)


def keep_up_with_team(team: Team) -> None:
    entered = Phase.objects.filter(pk__in=team.submissions.filter(purpose=Submission.Purpose.ENTRY).values("phase"))
    for phase in entered:
        keep_up(phase, team)


def record_older_boards() -> None:
    """Those of a release that kept no records."""
    has_standings = Exists(Standing.objects.filter(phase=OuterRef("pk")))
    for phase in Phase.objects.filter(ENDED | Q(has_standings), scorings=None):
        with transaction.atomic():
            phase.lock()
            keep_up(phase)


def _present_scoring(phase: Phase) -> RecordedScoring:
    """After a rescoring, each entry that has a page gets its new results there, on the board or not."""
    last = phase.scorings.last()
    if last and (last.scoring_key, last.split_id) == (phase.scoring_key, phase.split_id):
        return last
    description = msgspec.to_builtins(_provenance(phase, last))
    scoring = phase.scorings.create(split=phase.split, scoring_key=phase.scoring_key, description=description)
    for part in (PUBLIC, PRIVATE):
        _record_results(scoring, Submission.objects.filter(phase=phase, recorded_results__part=part), part)
    return scoring


def _provenance(phase: Phase, last: RecordedScoring | None) -> Provenance:
    track = phase.track
    split = phase.split
    if last and last.results.exists():  # What counts is what teams could read when they made their entries.
        open_labels = last.provenance.open_labels
    else:
        open_labels = bool(open_labels_notice(split)) and not (phase.has_ended and split.released)
    return Provenance(
        challenge=track.challenge.title,
        track=track.title,
        phase=phase.title,
        dataset=split.version.dataset.title,
        version=split.version.number,
        split=split.name,
        open_labels=open_labels,
        task=track.kind.label,
        metric=_ranked_by(track),
        options=track.options,
        scorer_version=phase.scorer_version,
    )


def _ranked_by(track: Track) -> str:
    labels = [metric.label for metric in track.mean_rank_metrics]
    return f"the mean rank in {', '.join(labels)}" if labels else track.shown[0].label


def _entries_on(standings: QuerySet[Standing]) -> QuerySet[Submission]:
    return Submission.objects.filter(pk__in=standings.values("evaluation__submission"))


def _record_results(scoring: RecordedScoring, entries: QuerySet[Submission], part: str) -> None:
    recorded = scoring.results.filter(submission=OuterRef("submission"), part=part)
    evaluations = Evaluation.objects.filter(submission__in=entries, scoring_key=scoring.scoring_key, part=part)
    missing = list(evaluations.exclude(Exists(recorded)).defer("resampled").order_by("id"))
    if not missing:
        return
    track = scoring.phase.track
    labels = {metric.key: metric.label for metric in track.shown}
    results = []
    for evaluation in missing:
        shown = figures_of(evaluation, track, list(labels))
        figures = [RecordedFigure(key, labels[key], shown.metrics[key], shown.intervals[key]) for key in labels]
        values = msgspec.to_builtins(figures)
        results.append(
            RecordedResult(scoring=scoring, submission_id=evaluation.submission_id, part=part, values=values)
        )
    RecordedResult.objects.bulk_create(results)


def _freeze(scoring: RecordedScoring) -> None:
    """Add an edition, unless the last one is still the board."""
    phase = scoring.phase
    part = PRIVATE if phase.published_at and phase.split.access == Split.Access.HIDDEN else PUBLIC
    standings = phase.standings.filter(part=part).order_by("rank")
    last = phase.frozen_boards.last()
    if last is None:
        cause = Cause.ENDED
    elif last.scoring_id != scoring.pk:
        cause = Cause.RESCORED
    elif _ranks_alike(last, standings):
        return
    else:
        cause = Cause.REVISED
    _record_results(scoring, _entries_on(standings), PUBLIC)  # Entries of a permanent phase are compared with these.
    _record_results(scoring, _entries_on(standings), part)
    edition = last.edition + 1 if last else 1
    board = phase.frozen_boards.create(edition=edition, scoring=scoring, part=part, cause=cause)
    FrozenRow.objects.bulk_create(_rows(board, standings))
    record(events.BOARD_FROZEN, board, actor=None)


def _ranks_alike(board: FrozenBoard, standings: QuerySet[Standing]) -> bool:
    frozen = board.rows.order_by("rank").values_list("result__submission", flat=True)
    return list(frozen) == list(standings.values_list("evaluation__submission", flat=True))


def _rows(board: FrozenBoard, standings: QuerySet[Standing]) -> list[FrozenRow]:
    places = stored_places(standings)
    if places and ranges_are_outdated(board.phase):
        places = with_fresh_ranges(places, board.phase.track)
    result_ids = dict(board.scoring.results.filter(part=board.part).values_list("submission", "id"))
    earlier_rows = FrozenRow.objects.filter(board__phase=board.phase).values_list(
        "result__submission", "team_name", "method"
    )
    frozen_names = {entry: (team_name, method) for entry, team_name, method in earlier_rows}
    entries = standings.values_list("evaluation__submission", "team__name", "evaluation__submission__method")
    rows = []
    for rank, (place, (entry, *present_names)) in enumerate(zip(places, entries, strict=True), 1):
        team_name, method = frozen_names.get(entry, present_names)
        best_rank, worst_rank = place.rank_range or (None, None)
        row = FrozenRow(
            board=board,
            result_id=result_ids[entry],
            rank=rank,
            best_rank=best_rank,
            worst_rank=worst_rank,
            mean_rank=place.mean_rank,
            team_name=team_name,
            method=method,
        )
        rows.append(row)
    return rows
