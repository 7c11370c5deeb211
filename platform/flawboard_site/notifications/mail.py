"""A notification as a mail. It says what the site would show its reader, and no more."""

import email.message
import email.policy
from email.utils import parseaddr
from typing import Any

from allauth.account.models import EmailAddress
from django.conf import settings
from django.core.mail import EmailMessage
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.encoding import iri_to_uri, punycode

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.notifications import unsubscribing
from flawboard_site.notifications.models import Notification
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.results import results_of
from flawboard_site.submissions.timing import timing_of, why_unranked


class ListMail(EmailMessage):
    """With the headers of RFC 8058, by which a mail program unsubscribes in one click."""

    unsubscribe_url = ""

    def message(self, *, policy: email.policy.Policy[Any] | None = None) -> email.message.EmailMessage:
        # Python would fold the long address into encoded words, which mail programs do not read in this header.
        unfolded: email.policy.Policy[Any] = email.policy.SMTP.clone(refold_source="none")
        message = super().message(policy=unfolded)
        if self.unsubscribe_url:
            message.set_raw("List-Unsubscribe", f"<{self.unsubscribe_url}>")
            message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        return message


def compose(notification: Notification) -> ListMail:
    """A site without a public address has no links to give."""
    user = notification.user
    subject = " ".join(f"[Flawboard] {notification.challenge.title}: {notification.title}".split())
    subject = subject.replace("=?", "= ?")  # It would begin an encoded word, which can spell any character.
    headers = {"Message-ID": _message_id(notification), "Auto-Submitted": "auto-generated"}
    mail = ListMail(subject, to=[user.email], headers=headers)
    paragraphs = [_text(notification)]
    if settings.PUBLIC_URL:
        code = unsubscribing.code_for(user)
        mail.unsubscribe_url = iri_to_uri(settings.PUBLIC_URL + reverse("unsubscribe", args=[code]))
        paragraphs.append(settings.PUBLIC_URL + notification.path)
        paragraphs.append(f"-- \nTo get no more mail about challenges: {mail.unsubscribe_url}")
    else:
        paragraphs.append("-- \nTo get no more mail about challenges, open Mail settings on your account page.")
    mail.body = "\n\n".join(filter(None, paragraphs))
    return mail


def _message_id(notification: Notification) -> str:
    """The same on every attempt. If a server took the mail but its answer was lost, a mailbox can drop the second."""
    identity = f"{notification.pk} {notification.created_at.timestamp()}"
    digest = salted_hmac("flawboard.message_id", identity, algorithm="sha256").hexdigest()
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    return f"<{digest[:32]}@{punycode(domain)}>"


def _text(notification: Notification) -> str:
    if notification.submission:
        return _result(notification.submission, Viewer(notification.user, previewing=True))
    if post := notification.post:
        if post.thread.is_private and not _has_confirmed_address(notification.user):
            return "The thread is private and this address is not confirmed, so read it on the site."
        # Quoted, so that nobody's post can pass for the site's own words.
        quoted = "\n".join(f"> {line}" for line in post.body.splitlines())
        role = ", an organizer," if post.by_organizer else ""
        return f"{post.author.username}{role} wrote:\n\n{quoted}"
    return notification.text


def _has_confirmed_address(user: User) -> bool:
    return bool(EmailAddress.objects.filter(user=user, email__iexact=user.email, verified=True).exists())


def _result(submission: Submission, viewer: Viewer) -> str:
    track = submission.phase.track
    lines = [f"{submission.team.name}: {submission.method or submission.file_name} is {submission.status}."]
    if submission.message:
        lines.append(submission.message)
    if public := results_of(submission, viewer).get(PUBLIC):
        for metric in track.shown:
            value = public.metrics[metric.key]
            if value is not None:
                lines.append(f"{metric.label}: {value:.4f}")
    if timing := timing_of(submission, track, viewer):
        lines.append(f"Latency: {timing.latency_ms:g} ms. {why_unranked(submission, track)}".strip())
    return "\n".join(lines)
