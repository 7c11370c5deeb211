"""A reminder, once a deadline is less than a day away. Phases that close together share one."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.notifications.models import Notification
from flawboard_site.notifications.services import News, notify, participants
from flawboard_site.web.agreements import digest_of

NOTICE = timedelta(days=1)


@dataclass(frozen=True)
class Deadline:
    challenge: Challenge
    at: datetime
    phases: list[Phase]

    @property
    def key(self) -> str:
        return digest_of(f"{self.at.timestamp()} {[phase.pk for phase in self.phases]}")


def in_words(instant: datetime) -> str:
    """A mail cannot know its reader's zone."""
    utc = instant.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y, %H:%M} UTC"


def _deadlines_of(phases: QuerySet[Phase]) -> list[Deadline]:
    groups: defaultdict[tuple[Challenge, datetime], list[Phase]] = defaultdict(list)
    for phase in phases.select_related("track__challenge").order_by("pk"):
        if phase.closes_at:
            groups[phase.track.challenge, phase.closes_at].append(phase)
    return [Deadline(challenge, at, closing) for (challenge, at), closing in groups.items()]


def remind_those_due() -> None:
    """Whoever joins on the last day is reminded too."""
    now = timezone.now()
    for deadline in _deadlines_of(Phase.objects.filter(closes_at__range=(now, now + NOTICE))):
        if running := [phase for phase in deadline.phases if not phase.has_ended]:
            _remind(deadline, running)


def _remind(deadline: Deadline, running: list[Phase]) -> None:
    challenge = deadline.challenge
    names = "; ".join(f"{phase.track.title}, {phase.title}" for phase in running)
    news = News(
        challenge=challenge,
        kind=Notification.Kind.DEADLINE,
        title=f"Deadline: {in_words(deadline.at)}",
        note=f"Submissions close then for: {names}.",
        path=challenge.get_absolute_url(),
        once=deadline.key,
    )
    excluded = participants(challenge, team__excluded_for__gt="")
    notify(participants(challenge).exclude(pk__in=excluded), news, stale_at=deadline.at)


def withdraw_outdated(changed: Phase, *, deleted: bool = False) -> None:
    """No page and no waiting mail may name a deadline that has moved. If it moves back, people are told again."""
    challenge = changed.track.challenge
    phases = Phase.objects.filter(track__challenge=challenge)
    standing = _deadlines_of(phases.exclude(pk=changed.pk) if deleted else phases)
    reminders = challenge.notifications.filter(kind=Notification.Kind.DEADLINE)
    reminders.exclude(once__in=[deadline.key for deadline in standing]).delete()
