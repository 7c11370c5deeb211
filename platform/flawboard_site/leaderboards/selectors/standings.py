"""Which entry stands for each team."""

import math
from collections.abc import Sequence

import numpy as np

from flawboard_eval.comparing.mean_ranks import mean_ranks
from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.report import Figures
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.submissions.entries import Entry, finals_among, group_by_team
from flawboard_site.submissions.models import Evaluation


def standing_entries(entries: list[Entry], phase: Phase) -> dict[str, list[Entry]]:
    """For each part, each team's best entry, in order of rank. On the private part only its finals count."""
    boards: dict[str, list[Entry]] = {PUBLIC: [], PRIVATE: []}
    for team_entries in group_by_team(entries):
        finals = finals_among(team_entries, phase.final_entries)
        scored = [entry for entry in team_entries if entry.ranking_value is not None]
        public = [entry for entry in scored if entry.part == PUBLIC and not entry.withheld]
        private = [entry for entry in scored if entry.part == PRIVATE and entry.submission in finals]
        boards[PUBLIC] += _best_first(public)[:1]
        boards[PRIVATE] += _best_first(private)[:1]
    return {part: _in_order_of_rank(board, phase.track) for part, board in boards.items()}


def _in_order_of_rank(entries: list[Entry], track: Track) -> list[Entry]:
    means = mean_ranks_of([entry.evaluation for entry in entries], track)
    return sorted(entries, key=lambda entry: (means.get(entry.evaluation, 0), entry.order))


def mean_ranks_of(evaluation_ids: Sequence[int], track: Track, subset: str = "") -> dict[int, float]:
    """Each one's mean rank among these evaluations. Empty if the track ranks by one metric."""
    metrics = track.mean_rank_metrics
    if not metrics or not evaluation_ids:
        return {}
    evaluations = Evaluation.objects.filter(pk__in=evaluation_ids)
    if subset:
        figures = {id: subsets.get(subset, {}) for id, subsets in evaluations.values_list("id", "subsets")}
    else:
        figures = dict(evaluations.values_list("id", "metrics"))
    values = [[_signed(figures.get(id, {}), metric) for metric in metrics] for id in evaluation_ids]
    return dict(zip(evaluation_ids, mean_ranks(np.array(values)).tolist(), strict=True))


def _signed(figures: Figures, metric: Metric) -> float:
    value = figures.get(metric.key)
    return -math.inf if value is None else metric.sign * value


def _best_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.order)
