"""Who may see which stable pages. That follows the challenge as it is now, whatever it was when they were recorded."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import sees_other_teams
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.lasting.models import FrozenBoard, FrozenOverall, FrozenRow, RecordedResult
from flawboard_site.submissions.models import Submission
from flawboard_site.teams.access import team_in


def recorded_entries(viewer: Viewer, challenge: Challenge) -> QuerySet[Submission]:
    """Those that have stood on a board. In a sealed challenge, a team gets its own and the baselines."""
    recorded = Exists(RecordedResult.objects.filter(submission=OuterRef("pk")))
    entries = Submission.objects.filter(recorded, team__challenge=challenge)
    if sees_other_teams(viewer, challenge):
        return entries
    return entries.filter(Q(team=team_in(viewer, challenge)) | Q(team__baseline=True))


def visible_rows(viewer: Viewer, board: FrozenBoard) -> QuerySet[FrozenRow]:
    challenge = board.phase.track.challenge
    if sees_other_teams(viewer, challenge):
        return board.rows.all()
    return board.rows.filter(result__submission__in=recorded_entries(viewer, challenge))


def visible_editions(viewer: Viewer, phase: Phase) -> QuerySet[FrozenBoard]:
    """In a sealed challenge, no team learns that another has left the board."""
    editions = phase.frozen_boards.select_related("scoring")
    if sees_other_teams(viewer, phase.track.challenge):
        return editions
    return editions.exclude(cause=FrozenBoard.Cause.REVISED)


def visible_overall_editions(viewer: Viewer, challenge: Challenge) -> QuerySet[FrozenOverall]:
    """All that such a board says of a team is made from the others, so in a sealed challenge no team gets it."""
    editions = challenge.frozen_overalls
    return editions.all() if sees_other_teams(viewer, challenge) else editions.none()
