"""Reading submissions, narrowed to what the viewer may see."""

from django.db.models import Prefetch, QuerySet

from flawboard_eval.datasets.model import PUBLIC
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams
from flawboard_site.challenges.models import Phase
from flawboard_site.challenges.splits import serves
from flawboard_site.datasets.models import Split
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.kinds import kind_taken_by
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
