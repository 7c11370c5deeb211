"""Tell an author how a submission ended. The mail says what its page would show them, and no more."""

from django.conf import settings
from django.core.mail import send_mail

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.results import results_of
from flawboard_site.submissions.timing import timing_of, why_unranked


def send_result(submission_id: int) -> None:
    if not settings.MAIL_IS_SET_UP:
        return
    submission = Submission.objects.filter(pk=submission_id, purpose=Submission.Purpose.ENTRY).first()
    if submission is None:
        return
    author = submission.author
    if author is None or not author.email or not author.wants_mail:
        return
    subject = f"[Flawboard] {submission.phase.track.challenge.title}: submission {submission.pk} is {submission.status}"
    body = _body(submission, Viewer(author, previewing=True))
    send_mail(" ".join(subject.split()), body, None, [author.email])


def _body(submission: Submission, viewer: Viewer) -> str:
    lines = [f"{submission.team.name}: {submission.method or submission.file_name} is {submission.status}."]
    if submission.message:
        lines.append(submission.message)
    if public := results_of(submission, viewer).get(PUBLIC):
        for metric in submission.phase.track.shown:
            value = public.metrics[metric.key]
            if value is not None:
                lines.append(f"{metric.label}: {value:.4f}")
    track = submission.phase.track
    if timing := timing_of(submission, track, viewer):
        lines.append(f"Latency: {timing.latency_ms:g} ms. {why_unranked(submission, track)}".strip())
    if settings.PUBLIC_URL:
        lines.append(settings.PUBLIC_URL + submission.get_absolute_url())
    return "\n".join(lines)
