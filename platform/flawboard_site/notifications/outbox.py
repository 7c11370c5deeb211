"""The job that sends mail. Each mail is claimed, sent and marked by itself, so a retry repeats no other.

While the server is away the whole job is postponed. A mail that the server only puts off waits alone.
"""

import logging
import smtplib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.conf import settings
from django.core.mail import mailers
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models import F, QuerySet
from django.utils import timezone

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.notifications.mail import compose
from flawboard_site.notifications.models import Notification
from flawboard_site.notifications.selectors import inbox
from flawboard_site.notifications.services import OUTBOX, takes_mail

MAILS_PER_CONNECTION = 20
FIRST_PAUSE = timedelta(minutes=10)  # It doubles. It outlasts the mailer's timeouts, so no two workers send one mail.
CLOSING = 421  # SMTP's code for a server that is ending the connection.
log = logging.getLogger(__name__)


class MailServerAway(Exception):
    """web/outages.py knows it as a fault of the site, so its job is tried again."""


def _due() -> QuerySet[Notification]:
    return Notification.objects.filter(mail_due_at__lte=timezone.now())


def request_sending() -> None:
    """For mail whose pause is over, or that came just as the last job ended."""
    if _due().exists():
        queue.enqueue_unless_pending(queue.MAIL, OUTBOX)


def send_due(job: Job) -> None:
    _due().filter(mail_until__lt=timezone.now()).update(mail_due_at=None)
    while batch := list(_due().order_by("mail_due_at", "id").values_list("id", flat=True)[:MAILS_PER_CONNECTION]):
        with _connected() as mailer:
            for notification_id in batch:
                if notification := _claim(notification_id, job):
                    _send(notification, mailer)
        if queue.give_way(job):
            return
    queue.finish(job)


@contextmanager
def _connected() -> Iterator[BaseEmailBackend]:
    if not settings.MAIL_IS_SET_UP:
        log.warning("Mail is waiting, but this worker has no FLAWBOARD_EMAIL_URL.")
        raise MailServerAway
    mailer = mailers["outbox"]
    try:
        mailer.open()
        yield mailer
    except (OSError, UnicodeError) as error:  # The latter is for a host or a password that SMTP cannot spell.
        log.warning("The mail server failed: %s", type(error).__name__)
        raise MailServerAway from error
    finally:
        with suppress(OSError):
            mailer.close()


def _claim(notification_id: int, job: Job) -> Notification | None:
    """The claim is the pause before the next attempt, so it needs no undoing if this one fails or is killed."""
    with queue.transaction_under_claim(job):
        notification = _due().select_for_update().filter(pk=notification_id).first()
        if notification:
            next_attempt = timezone.now() + FIRST_PAUSE * 2**notification.mail_attempts
            _row_of(notification).update(mail_due_at=next_attempt, mail_attempts=F("mail_attempts") + 1)
        return notification


def _row_of(notification: Notification) -> QuerySet[Notification]:
    return Notification.objects.filter(pk=notification.pk)


def _is_still_wanted(notification: Notification) -> bool:
    user = notification.user
    if timezone.now() > notification.mail_until or not takes_mail(user, notification.kind):
        return False
    return inbox(Viewer(user)).contains(notification)


def _send(notification: Notification, mailer: BaseEmailBackend) -> None:
    if not _is_still_wanted(notification):
        _row_of(notification).update(mail_due_at=None)
        return
    mail = compose(notification)
    try:
        mailer.send_messages([mail])
    except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError) as refusal:
        code = _code_of(refusal)
        if code == CLOSING:
            raise
        log.warning("The mail server answered %d to the mail of notification %d.", code, notification.pk)
        if code >= 500:  # It will never take this one.
            _row_of(notification).update(mail_due_at=None)
    except ValueError:
        log.warning("The mail of notification %d has an address that SMTP cannot carry.", notification.pk)
        _row_of(notification).update(mail_due_at=None)
    else:
        _row_of(notification).update(mail_due_at=None, mailed_at=timezone.now())


def _code_of(refusal: smtplib.SMTPRecipientsRefused | smtplib.SMTPDataError) -> int:
    if isinstance(refusal, smtplib.SMTPDataError):
        return refusal.smtp_code
    ((code, _),) = refusal.recipients.values()
    return code
