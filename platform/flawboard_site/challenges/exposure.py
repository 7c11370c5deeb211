"""How a phase could give its labels away, in words for its organizers."""

import math
from datetime import timedelta

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.challenges.models import Phase
from flawboard_site.challenges.splits import open_labels_notice, withholding_notice

DEFAULT_DAILY_QUOTA = 5  # Of a new phase on a hidden split.
LABELS_PER_ENTRY = 4  # What probing an anomaly track's scores reads out; `benchmarks.readout` measures it.
WARNED_WITHIN_DAYS = 30


def warnings_for(phase: Phase) -> list[str]:
    if phase.state == "closed":
        return []
    warnings = []
    if notice := withholding_notice(phase):
        warnings.append(notice)
    if notice := open_labels_notice(phase.split):
        warnings.append(f"{notice} A team can copy them into its entry, so use this board for a warm-up only.")
    if not phase.split.secret:
        return warnings
    if not phase.permanent and phase.split.phases.filter(permanent=True, closes_at=None).exists():
        warnings.append("A permanent phase is on the same split, so teams can get more public scores there.")
    if phase.daily_quota is None and phase.total_quota is None:
        return [
            *warnings,
            "It has no quota, so a team can read the public part's labels out of its scores. Set a daily quota.",
        ]
    images = phase.split.images.filter(part=PUBLIC, defective__isnull=False)
    if subsets := phase.track.chosen_subset_names:
        images = images.filter(subset__in=subsets)
    size = images.count()
    entries = math.ceil(size / LABELS_PER_ENTRY)
    if 0 < entries <= _entries_soon(phase):
        days = math.ceil(entries / phase.daily_quota) if phase.daily_quota else 1
        warnings.append(
            f"Its public part has only {size:,} images. A team that probes its scores can learn which of them are "
            f"defective in about {entries:,} {'entry' if entries == 1 else 'entries'}, "
            f"which the quota allows in {days} day{'s' * (days > 1)}. "
            "That would spoil the public board, but not the private one. Limit the total quota, or hide more images."
        )
    return warnings


def _entries_soon(phase: Phase) -> float:
    """How many entries the quotas allow a team before the phase closes, or in its first weeks."""
    days = WARNED_WITHIN_DAYS
    if phase.opens_at and phase.closes_at:
        days = min(days, math.ceil((phase.closes_at - phase.opens_at) / timedelta(days=1)) + 1)
    daily = math.inf if phase.daily_quota is None else phase.daily_quota * days
    return min(daily, math.inf if phase.total_quota is None else phase.total_quota)
