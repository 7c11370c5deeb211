"""The histogram of scoring times. It is kept in the database, so that every web process reports the same."""

from bisect import bisect_left

from django.db.models import F

from flawboard_site.jobs.models import ScoringTime

BUCKETS = (0.25, 0.5, 1, 2, 5, 15, 60, 300)  # Upper bounds, in seconds. One more bucket has none.


def record(seconds: float) -> None:
    row, _ = ScoringTime.objects.get_or_create(bucket=bisect_left(BUCKETS, seconds))
    ScoringTime.objects.filter(pk=row.pk).update(count=F("count") + 1, seconds=F("seconds") + seconds)
