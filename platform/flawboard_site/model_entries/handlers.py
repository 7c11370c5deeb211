"""What this subject does when something happens in a lower one."""

from flawboard_site.events.types import Handler
from flawboard_site.model_entries import reproducing
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.submissions import events as submission_events
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import events as team_events
from flawboard_site.teams.models import Team


def erase_runs(team: Team) -> None:
    ModelRun.objects.filter(submission__team=team).delete()


def forget_runs(submission: Submission) -> None:
    """An organizer has asked for it to be scored again, from the start."""
    submission.model_runs.all().delete()
    Submission.objects.filter(pk=submission.pk).update(
        latency_ms=None, latency_p95_ms=None, memory_mb=None, hardware=""
    )


HANDLERS = (
    Handler(submission_events.SCORED_AGAIN, forget_runs),
    Handler(submission_events.SCORED, reproducing.judge),
    Handler(team_events.TEAM_ERASED, erase_runs),
)
