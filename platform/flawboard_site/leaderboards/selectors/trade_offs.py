"""Accuracy against measured latency, and which models are the best trade-offs."""

import math
from collections import defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet

from flawboard_eval.comparing.intervals import Interval
from flawboard_site.challenges.models import Track
from flawboard_site.submissions.models import Evaluation
from flawboard_site.submissions.results import rounded
from flawboard_site.submissions.timing import coarse

MOST_MODELS = 2000
COLUMNS = ("team__name", "method", "latency_ms", "hardware")


@dataclass(frozen=True)
class TradeOff:
    """Its figures are rounded, and `best` goes by those, so that it tells no further digit."""

    team: str
    method: str
    score: float
    interval: Interval
    latency_ms: float
    hardware: str
    best: bool  # No model on like hardware is as good in both figures, and better in one.


def trade_offs_among(evaluations: QuerySet[Evaluation], track: Track) -> list[TradeOff]:
    """The fastest first. Every model counts, since a team may have a fast one and an accurate one."""
    sign = track.metrics[track.metric].sign
    timed = evaluations.filter(submission__latency_ms__isnull=False).order_by("-id")[:MOST_MODELS]
    rows = list(timed.values_list("metrics", "intervals", *(f"submission__{name}" for name in COLUMNS)))
    rows.sort(key=lambda row: (coarse(row[4]), -sign * row[0][track.metric]))

    # For each hardware, the highest ranking value so far and the latency at which it was first reached.
    records: dict[str, tuple[float, float]] = defaultdict(lambda: (-math.inf, 0.0))
    found = []
    for metrics, intervals, team, method, exact_latency, hardware in rows:
        score: float = rounded(metrics[track.metric])
        low, high = intervals.get(track.metric) or (score, score)
        latency = coarse(exact_latency)
        if sign * score > records[hardware][0]:
            records[hardware] = (sign * score, latency)
        best = records[hardware] == (sign * score, latency)
        found.append(TradeOff(team, method, score, (rounded(low), rounded(high)), latency, hardware, best))
    return found
