"""Reading submissions, narrowed to what the viewer may see."""

from django.db.models import Prefetch, QuerySet

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams
from flawboard_site.challenges.models import Phase
from flawboard_site.challenges.splits import serves
from flawboard_site.datasets.models import Split
from flawboard_site.jobs import queue
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.kinds import kind_of, kind_taken_by
from flawboard_site.submissions.models import Evaluation, Submission


def submissions_in(
    phases: list[Phase], viewer: Viewer, *, phase_slug: str = "", status: str = "", team_id: int | None = None
) -> QuerySet[Submission]:
    """Newest first."""
    if phase_slug:
        phases = [phase for phase in phases if phase.slug == phase_slug]
    submissions = visible_submissions(viewer).filter(phase__in=phases).order_by("-id")
    if status:
        submissions = submissions.filter(status=status)
    if team_id:
        submissions = submissions.filter(team=team_id)
    return submissions


def for_listing(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """With all that a row shows, in the same number of queries for one as for many."""
    related = ("phase__track__challenge", "phase__track__version", "phase__split__version__dataset", "practice_split")
    evaluations = Prefetch("evaluations", Evaluation.objects.defer("resampled"))
    return submissions.select_related("team", "author").prefetch_related(*related, evaluations).order_by("-id")


def practice_splits(phase: Phase) -> list[Split]:
    """Those with open labels that can score this track; the validation split first."""
    track = phase.track
    if Submission.Purpose.PRACTICE in kind_taken_by(track).refused_purposes:
        return []
    open_splits = [split for split in track.version.splits.all() if not (split.secret or split.withheld)]
    splits = [split for split in open_splits if serves(split, track.task)]
    return sorted(splits, key=lambda split: (split.name != "val", split.name == "train"))


def team_rank(submission: Submission, viewer: Viewer) -> int | None:
    """Where the team stands on the public board, with this entry or a better one."""
    ranked = submission.purpose == Submission.Purpose.ENTRY and submission.status == Submission.Status.SCORED
    if not ranked or not sees_other_teams(viewer, submission.phase.track.challenge):
        return None
    standing = submission.phase.standings.filter(team=submission.team_id, part=PUBLIC)
    return standing.values_list("rank", flat=True).first()


def place_in_queue(submission: Submission) -> int | None:
    """1 is next. A model has a place only until its try."""
    kind = kind_of(submission)
    if kind.has_begun_in_secret(submission):
        return None
    for job in dict.fromkeys((kind.job, queue.SCORE)):
        if place := queue.place_in_queue(job, submission.pk):
            return place
    return None


def progress_of(submission: Submission) -> str:
    """What is being done with it, or why nothing is. Empty once it has ended."""
    if not submission.pending:
        return ""
    kind = kind_of(submission)
    if not queue.is_served(queue.SCORE.queue):
        return "No worker is connected just now. Your file is safe, and will be scored when one is."
    postponed = queue.postponed().filter(kind__in=(kind.job.name, queue.SCORE.name), subject=submission.pk)
    if postponed.exists() and not kind.has_begun_in_secret(submission):
        return "The site had a fault while scoring it, and will try again. Your file is safe, and keeps its time."
    if reason := kind.why_stalled(submission):
        return reason
    if place := place_in_queue(submission):
        return f"Number {place} in the queue."
    return kind.progress(submission)
