"""Whose turn the work on a submission takes, and how urgent it is."""

from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions.models import Submission


def enqueue_for(submission: Submission, kind: queue.Kind, subject: int | None = None) -> None:
    """Entries go before checks, practice and unranked runs. The job's `subject` is the submission unless given."""
    uploaded = submission.parent or submission
    priority = Job.Priority.USUAL if uploaded.purpose == Submission.Purpose.ENTRY else Job.Priority.LOW
    queue.enqueue(kind, subject or submission.pk, uploaded.author_id, priority)
