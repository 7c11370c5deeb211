"""Who may see which submissions, and which of their figures."""

from django.db.models import Count, Q, QuerySet

from flawboard_site.accounts.viewer import Viewer, once_per_viewer
from flawboard_site.challenges.access import organized_ids, registrations_of, visible_challenges
from flawboard_site.challenges.models import Registration
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Split
from flawboard_site.submissions.models import Submission
from flawboard_site.web.errors import Forbidden

SMALLEST_BREAKDOWN = 30  # Hidden images. A figure over fewer comes close to telling their labels.


def visible_submissions(viewer: Viewer) -> QuerySet[Submission]:
    """A team's own, except unranked runs, and all of those in a challenge that the viewer organizes."""
    registrations = registrations_of(viewer).values()
    # A member who must be approved again keeps the team's entries meanwhile.
    team_ids = [
        member.team_id for member in registrations if member.team_id and member.status != Registration.Status.REJECTED
    ]
    own = Q(team__in=team_ids, phase__track__challenge__in=visible_challenges(viewer))
    own &= ~Q(purpose=Submission.Purpose.UNRANKED)
    if viewer.previewing:
        return Submission.objects.filter(own)
    if viewer.is_admin:
        return Submission.objects.all()
    return Submission.objects.filter(own | Q(phase__track__challenge__in=organized_ids(viewer)))


@once_per_viewer
def withheld_subsets(viewer: Viewer, split: Split, part: str) -> set[str]:
    """Those whose own figures the viewer does not get, since they rest on too few hidden images."""
    subsets = split.version.subsets
    if len(subsets) == 1 or sees_labels(viewer, split):
        return set()
    sizes = split.images.filter(part=part, defective__isnull=False).values("subset").annotate(size=Count("id"))
    shown = sorted(sizes.values_list("size", "subset"))
    # The overall score less the subsets that are shown gives the rest, so that must be large enough too.
    withheld = 0
    while shown and (shown[0][0] < SMALLEST_BREAKDOWN or 0 < withheld < SMALLEST_BREAKDOWN):
        withheld += shown.pop(0)[0]
    return {subset.name for subset in subsets} - {name for _, name in shown}


def require_breakdown(viewer: Viewer, split: Split, part: str, subset: str | None) -> None:
    if subset in withheld_subsets(viewer, split, part):
        raise Forbidden(
            "This subset's own figures would give labels away, since they would show or imply a score on "
            f"fewer than {SMALLEST_BREAKDOWN} hidden images of the {part} part. It counts in the overall score."
        )
