"""The one way by which news reaches people."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Announcement, Challenge, Registration
from flawboard_site.discussions.models import Post
from flawboard_site.jobs import queue
from flawboard_site.notifications.models import Notification
from flawboard_site.submissions.models import Submission

MAIL_KEEPS_FOR = timedelta(days=3)
OUTBOX = 0  # The subject of the job that sends mail. It takes whatever is due.


@dataclass(frozen=True, kw_only=True)
class News:
    """What each of its readers gets. The fields are those of a Notification."""

    challenge: Challenge
    kind: Notification.Kind
    title: str
    path: str
    note: str = ""
    announcement: Announcement | None = None
    post: Post | None = None
    submission: Submission | None = None
    once: str | None = None


def notify(users: QuerySet[User], news: News, *, stale_at: datetime | None = None, unread: bool = True) -> None:
    """It only writes rows. A worker sends the mail, unless `stale_at` has come by then."""
    if news.once:
        users = users.exclude(pk__in=news.challenge.notifications.filter(once=news.once).values("user"))
    now = timezone.now()
    notifications = [
        Notification(
            user=user,
            read_at=None if unread else now,
            mail_due_at=now if settings.MAIL_IS_SET_UP and takes_mail(user, news.kind) else None,
            mail_until=stale_at or now + MAIL_KEEPS_FOR,
            **vars(news),
        )
        for user in users.filter(is_active=True).distinct().order_by("pk")
    ]
    Notification.objects.bulk_create(notifications, batch_size=500, ignore_conflicts=True)  # Two sweeps may meet.
    if any(notification.mail_due_at for notification in notifications):
        queue.enqueue_unless_pending(queue.MAIL, OUTBOX)


def participants(challenge: Challenge, **lookup: object) -> QuerySet[User]:
    """Those whose registration is approved, and matches the lookup. A draft has none."""
    if challenge.visibility == Challenge.Visibility.DRAFT:
        return User.objects.none()
    registrations = challenge.registrations.filter(status=Registration.Status.APPROVED, **lookup)
    return User.objects.filter(pk__in=registrations.values("user"))


def takes_mail(user: User, kind: str) -> bool:
    wants_kind = user.wants_result_mail or kind != Notification.Kind.SUBMISSION
    return bool(user.email) and user.is_active and user.wants_mail and wants_kind


def mark_read(user: User, until: datetime | None) -> None:
    """With `until`, what has come since its reader looked stays unread."""
    now = timezone.now()
    unread = user.notifications.filter(read_at=None)
    (unread.filter(created_at__lte=until) if until else unread).update(read_at=now)


def stop_mail(user: User) -> None:
    user.wants_mail = False
    user.save(update_fields=["wants_mail"])
