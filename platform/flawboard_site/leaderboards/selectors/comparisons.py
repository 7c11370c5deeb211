"""Two submissions side by side."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from django.db.models import QuerySet

from flawboard_eval.comparing.differences import Difference, difference
from flawboard_eval.comparing.intervals import Interval
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.reports.slices import SliceComparison, compare_slices, metrics_of
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_eval.scoring.metrics import Metric, plain_key
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams, sees_private
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.access import sees_files, sees_labels
from flawboard_site.leaderboards.models import Standing
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.kinds import kind_of
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.reports import MarkedImage, PartReport, report_for
from flawboard_site.submissions.resamples import unpack_resamples
from flawboard_site.submissions.results import DECIMALS, Figures, results_of

DIFFERING_IMAGES = 6
OFFERED_FROM_BOARD = 50
OFFERED_OWN = 100
EXACT_DECIMALS = 12


@dataclass(frozen=True)
class Side:
    id: int
    team: str
    method: str
    score: float | None
    interval: list[float] | None


@dataclass(frozen=True)
class ClassComparison:
    name: str
    scores: tuple[float, float]
    paired: Difference


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The first side minus the second."""

    metric: str
    sides: tuple[Side, Side]
    difference: float
    interval: Interval | None
    real: bool
    better: int | None  # A submission's id.
    # The rest is only for a viewer who sees the labels and both submissions.
    class_metric: str | None = None
    classes: list[ClassComparison] = field(default_factory=list)
    images: list[tuple[MarkedImage, MarkedImage]] = field(default_factory=list)  # Where they differ most.
    slice_metric: Metric | None = None
    slice_metrics: list[Metric] = field(default_factory=list)  # Those that could be chosen.
    slices: list[SliceComparison] = field(default_factory=list)


def _visible_standings(first: Submission, viewer: Viewer, part: str) -> QuerySet[Standing]:
    board = first.phase.standings.filter(part=part)
    return board if sees_other_teams(viewer, first.phase.track.challenge) else board.filter(team__baseline=True)


def comparable_with(first: Submission, viewer: Viewer, part: str) -> list[Submission]:
    """What to offer for comparing: the top of that part's board, and then the viewer's latest."""
    offered = []
    if not first.practice_split:
        board = _visible_standings(first, viewer, part).select_related("evaluation__submission__team").order_by("rank")
        offered += [standing.evaluation.submission for standing in board[:OFFERED_FROM_BOARD]]
    own = visible_submissions(viewer).filter(
        phase=first.phase, status=Submission.Status.SCORED, practice_split=first.practice_split
    )
    if not sees_private(viewer, first.phase):
        own = own.filter(withheld=False)
    offered += own.select_related("team").order_by("-id")[:OFFERED_OWN]
    return [submission for submission in dict.fromkeys(offered) if submission != first]


def compare(first: Submission, second_id: int, viewer: Viewer, part: str, slice_metric: str = "") -> Comparison:
    """The second is either the viewer's own too, or stands on a board that they can see."""
    track = first.phase.track
    own = visible_submissions(viewer).filter(pk=second_id, phase__track=track).first()
    standing = _visible_standings(first, viewer, part).filter(evaluation__submission=second_id)
    second = own or Submission.objects.filter(evaluations__standings__in=standing).first()
    first_figures = results_of(first, viewer).get(part)
    second_figures = results_of(second, viewer).get(part) if second else None
    if not second or not first_figures or not second_figures:
        raise Refused(f"Choose two scored submissions: your own, or one that stands on the {part} board.")
    same_images = first_figures.evaluation.scoring_key == second_figures.evaluation.scoring_key
    if not same_images or first_figures.score is None or second_figures.score is None:
        raise Refused("These two were not scored on the same images, or one has no score, so they cannot be paired.")

    paired = _paired(track, first_figures.evaluation, second_figures.evaluation)
    decimals = EXACT_DECIMALS if sees_labels(viewer, first.split) else DECIMALS
    better = first if track.metrics[track.metric].sign * paired.value > 0 else second
    comparison = Comparison(
        metric=track.metric,
        sides=(_side(first, first_figures), _side(second, second_figures)),
        difference=round(paired.value, decimals),
        interval=_rounded(paired.interval, decimals) if paired.interval else None,
        real=paired.real,
        better=better.pk if paired.real else None,
    )
    explained = own and all(kind_of(side).shows_evidence(side, viewer) for side in (first, second))
    if explained and first_figures.evaluation.evidence_id and second_figures.evaluation.evidence_id:
        reports = report_for(first, viewer, part), report_for(second, viewer, part)
        return _with_slices(_in_detail(comparison, *reports, viewer), *reports, slice_metric)
    return comparison


def _paired(track: Track, first: Evaluation, second: Evaluation) -> Difference:
    sign = track.metrics[track.metric].sign  # Draws are stored as ranking values.
    first_draws = sign * unpack_resamples(first.resampled)
    second_draws = sign * unpack_resamples(second.resampled)
    return difference(first.metrics[track.metric], second.metrics[track.metric], first_draws, second_draws)


def _rounded(interval: Interval, decimals: int) -> Interval:
    low, high = interval
    return round(low, decimals), round(high, decimals)


def _side(submission: Submission, figures: Figures) -> Side:
    return Side(submission.pk, submission.team.name, submission.method, figures.score, figures.interval)


def _in_detail(comparison: Comparison, first: PartReport, second: PartReport, viewer: Viewer) -> Comparison:
    sees_images = sees_files(viewer, first.submission.split.version)
    differing = _most_differing(first.evidence, second.evidence) if sees_images else []
    return replace(
        comparison,
        class_metric=first.evidence.details.compared_figure,
        classes=list(_by_class(first.evidence, second.evidence)),
        images=list(zip(first.marked_images(differing), second.marked_images(differing), strict=True)),
    )


def _with_slices(comparison: Comparison, first: PartReport, second: PartReport, key: str) -> Comparison:
    declared = first.submission.phase.track.metrics
    if key and key not in declared:
        raise Refused(f"There is no metric called {brief(key)}. Choose from: {some(declared, 40)}.")
    metric = declared[plain_key(key or comparison.metric)]
    slices = compare_slices(first.evidence.slicing, second.evidence.slicing, metric)
    return replace(
        comparison, slice_metric=metric, slice_metrics=metrics_of(first.evidence.slicing, declared), slices=slices
    )


def _by_class(first: StoredEvidence, second: StoredEvidence) -> Iterator[ClassComparison]:
    key = first.details.compared_figure
    rows = zip(first.details.classes, second.details.classes, first.class_draws, second.class_draws, strict=True)
    for first_row, second_row, first_draws, second_draws in rows:
        first_score = first_row.figures[key]
        second_score = second_row.figures[key]
        if first_score is not None and second_score is not None:
            paired = difference(first_score, second_score, first_draws, second_draws)
            yield ClassComparison(first_row.label, (first_score, second_score), paired)


def _most_differing(first: StoredEvidence, second: StoredEvidence) -> list[int]:
    apart = np.abs(first.wrongness - second.wrongness)
    furthest = np.argsort(-apart, kind="stable")[:DIFFERING_IMAGES]
    return [int(index) for index in furthest if apart[index]]
