"""Accuracy against measured latency, and which models are the best trade-offs."""

import math
from collections import defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet

from flawboard_eval.comparing.intervals import Interval
from flawboard_site.challenges.models import Track
from flawboard_site.submissions.models import Evaluation
from flawboard_site.submissions.results import rounded
from flawboard_site.submissions.timing import coarse, is_over_limit

MOST_MODELS = 2000
COLUMNS = ("team__name", "method", "latency_ms", "latency_p95_ms", "hardware")


@dataclass(frozen=True)
class TradeOff:
    """Its figures are rounded, and `best` goes by those, so that it tells no further digit."""

    team: str
    method: str
    score: float
    interval: Interval
    latency_ms: float
    hardware: str
    too_slow: bool  # Its 95th percentile is over the track's limit.
    best: bool  # It ranks and shows skill, and no such model on like hardware is as good in both and better in one.


def trade_offs_among(evaluations: QuerySet[Evaluation], track: Track) -> list[TradeOff]:
    """The fastest first. Every model counts, since a team may have a fast one and an accurate one."""
    metric = track.metrics[track.metric]
    sign = metric.sign
    timed = evaluations.filter(submission__latency_ms__isnull=False).order_by("-id")[:MOST_MODELS]
    rows = list(timed.values_list("metrics", "intervals", *(f"submission__{name}" for name in COLUMNS)))
    rows.sort(key=lambda row: (coarse(row[4]), -sign * row[0][track.metric]))

    # For each hardware, the highest ranking value so far and the latency at which it was first reached.
    records: dict[str, tuple[float, float]] = defaultdict(lambda: (-math.inf, 0.0))
    found = []
    for metrics, intervals, team, method, exact_latency, p95, hardware in rows:
        score: float = rounded(metrics[track.metric])
        low, high = intervals.get(track.metric) or (score, score)
        interval = (rounded(low), rounded(high))
        latency = coarse(exact_latency)
        too_slow = is_over_limit(p95, track)
        is_candidate = metric.shows_skill(interval) and not too_slow
        if is_candidate and sign * score > records[hardware][0]:
            records[hardware] = (sign * score, latency)
        best = is_candidate and records[hardware] == (sign * score, latency)
        found.append(TradeOff(team, method, score, interval, latency, hardware, too_slow, best))
    return found
