"""What a team may still submit. Refused, failed and cancelled files cost nothing."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db.models import Count, Max, Q, QuerySet
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Phase
from flawboard_site.submissions import grants
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.access import team_in
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import QuotaSpent, TooOften

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
LARGEST_FREE_FILES = 10  # A day's free files may take the upload budget, or so many times the track's size limit.


@dataclass(frozen=True)
class Quota:
    daily_left: int | None  # None is no limit.
    total_left: int | None
    extra_left: int  # Granted by an organizer, and used once the rest is spent.
    resets_at: datetime | None  # Days begin at midnight UTC.

    @property
    def ordinary(self) -> int | None:
        return min((left for left in (self.daily_left, self.total_left) if left is not None), default=None)

    @property
    def left(self) -> int | None:
        return None if self.ordinary is None else self.ordinary + self.extra_left

    def require_slot(self) -> None:
        if self.left == 0 and self.total_left == 0:
            raise QuotaSpent("Your team has used all its submissions in this phase. Checking a file is still free.")
        if self.left == 0:
            raise QuotaSpent("Your team has used today's submissions. More come at midnight UTC.", self.resets_at)


def quota_of(team: Team | None, phase: Phase, when: datetime | None = None) -> Quota:
    day = (when or timezone.now()).astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    tomorrow = day + timedelta(days=1)
    used = {"today": 0, "total": 0}
    extra_left = 0
    if team:
        # A permanent phase goes on with the same labels, so on the day that it opens, what was spent stays spent.
        counted = Q(phase__track=phase.track_id, phase__split=phase.split_id) if phase.permanent else Q(phase=phase)
        used = team.charges.filter(counted, status__in=Submission.COUNTED, extra=False).aggregate(
            today=Count("id", filter=Q(received_at__gte=day, received_at__lt=tomorrow)),
            total=Count("id", filter=Q(phase=phase)),
        )
        extra_left = grants.extra_left(team, phase)
    return Quota(
        None if phase.daily_quota is None else max(0, phase.daily_quota - used["today"]),
        None if phase.total_quota is None else max(0, phase.total_quota - used["total"]),
        extra_left,
        None if phase.daily_quota is None else tomorrow,
    )


def quota_of_viewer(viewer: Viewer, phase: Phase) -> Quota:
    """The API gives it with each phase. settings.QUOTA_OF_VIEWER names this function."""
    return quota_of(team_in(viewer, phase.track.challenge), phase)


def require_pace(author: User, purpose: str, size_limit: int) -> None:
    """Files that cost no submission still cost a worker's time and stay on the disk, so they have their own limits."""
    wasted = Q(status__in=(Submission.Status.REFUSED, Submission.Status.FAILED, Submission.Status.CANCELLED))
    entry = Q(purpose=Submission.Purpose.ENTRY)
    if purpose == Submission.Purpose.ENTRY:
        free = author.submissions.filter(entry & wasted)
        most, called = settings.REFUSALS_PER_HOUR, "refused or cancelled files"
    else:
        free = author.submissions.exclude(entry)
        most, called = settings.FREE_RUNS_PER_HOUR, "checks and practice runs"
    require_fewer_per_hour(free, most, called)
    most_bytes = max(int(settings.UPLOAD_BUDGET_BYTES), LARGEST_FREE_FILES * size_limit)
    _require_less_per_day(free.exclude(status=Submission.Status.FAILED), most_bytes, called)


def _require_less_per_day(submissions: QuerySet[Submission], most_bytes: int, called: str) -> None:
    recent = submissions.filter(received_at__gt=timezone.now() - DAY, file__isnull=False)
    files = recent.values("file", "file__size").annotate(last_sent=Max("received_at")).order_by("-last_sent")
    stored_bytes = 0
    for file in files:
        stored_bytes += file["file__size"]
        if stored_bytes >= most_bytes:
            message = f"That makes {filesizeformat(most_bytes)} of {called} within a day, which is the limit."
            raise TooOften(message, file["last_sent"] + DAY)


def require_fewer_per_hour(submissions: QuerySet[Submission], most: int, called: str) -> None:
    newest_first = submissions.filter(received_at__gt=timezone.now() - HOUR).order_by("-received_at")
    last_place = max(most, 1) - 1
    oldest = newest_first.values_list("received_at", flat=True)[last_place:].first()
    if oldest:
        raise TooOften(f"That makes {most} {called} within an hour, which is the limit.", oldest + HOUR)
