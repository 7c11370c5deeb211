"""Tell an author how a submission ended. The mail says what its page would show them, and no more."""

from django.conf import settings
from django.core.mail import send_mail

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.results import results_of


def send_result(id: int) -> None:
    submission = (
        Submission.objects.filter(pk=id, purpose=Submission.Purpose.ENTRY).first() if settings.MAIL_IS_SET_UP else None
    )
    if not submission or not (author := submission.author) or not author.email or not author.wants_mail:
        return
    track = submission.phase.track
    lines = [
        f"{submission.team.name}: {submission.method or submission.file_name} is {submission.status}.",
        submission.message,
    ]
    if public := results_of(submission, Viewer(author, previewing=True)).get(PUBLIC):
        lines += [
            f"{metric.label}: {value:.4f}"
            for metric in track.shown
            if (value := public.metrics[metric.key]) is not None
        ]
    lines.append(settings.PUBLIC_URL and settings.PUBLIC_URL + submission.get_absolute_url())
    subject = " ".join(f"[Flawboard] {track.challenge.title}: submission {id} is {submission.status}".split())
    send_mail(subject, "\n".join(filter(None, lines)), None, [author.email])
