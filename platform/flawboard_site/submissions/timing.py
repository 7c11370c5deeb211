"""What the site measured of a model, cut down to what a viewer may see."""

from dataclasses import dataclass

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.models import Track
from flawboard_site.submissions.models import Submission

SIGNIFICANT_DIGITS = 2


@dataclass(frozen=True)
class Timing:
    latency_ms: float  # The median.
    latency_p95_ms: float
    memory_mb: float
    hardware: str


def coarse(value: float) -> float:
    """A model can bend its time and its memory, and so write what it has seen into their further digits."""
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}")


def timing_of(submission: Submission, track: Track, viewer: Viewer) -> Timing | None:
    """None unless it is a model that has been scored."""
    median, p95, memory = submission.latency_ms, submission.latency_p95_ms, submission.memory_mb
    if submission.status != Submission.Status.SCORED or median is None or p95 is None or memory is None:
        return None
    if submission.purpose == Submission.Purpose.PRACTICE or organizes(viewer, track.challenge):
        return Timing(round(median, 2), round(p95, 2), round(memory, 1), submission.hardware)
    return Timing(coarse(median), coarse(p95), coarse(memory), submission.hardware)


def why_unranked(submission: Submission, track: Track) -> str:
    """Empty unless it is a scored entry that is over the track's latency limit."""
    is_scored_entry = submission.purpose == Submission.Purpose.ENTRY and submission.status == Submission.Status.SCORED
    if is_scored_entry and is_too_slow(submission, track):
        return f"Its 95th percentile is over the track's limit of {track.max_latency_ms:g} ms."
    return ""


def is_too_slow(submission: Submission, track: Track) -> bool:
    return is_over_limit(submission.latency_p95_ms, track)


def is_over_limit(p95_ms: float | None, track: Track) -> bool:
    limit = track.max_latency_ms
    return limit is not None and p95_ms is not None and p95_ms > limit
