"""What becomes of two teams' entries and standings when one joins the other."""

from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Split
from flawboard_site.leaderboards.services import standings
from flawboard_site.submissions.entries import final_submissions
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.reactions import copy_spent_quota
from flawboard_site.teams.events import Move
from flawboard_site.web.errors import Denied


def pool_entries(move: Move) -> None:
    """The destination takes over the source's submissions and spent quota, unless that would rewrite a result."""
    for phase in move.destination.challenge.lock_phases():
        _require_mergeable(move, phase)
    copy_spent_quota(move)
    move.source.submissions.update(team=move.destination)
    standings.refresh_everywhere(move.source)
    standings.refresh_everywhere(move.destination)


def _require_mergeable(move: Move, phase: Phase) -> None:
    """Once a phase has closed, nobody could choose again among the final entries of both teams."""
    entries = phase.submissions.filter(purpose=Submission.Purpose.ENTRY)
    if phase.has_ended and entries.filter(team=move.source).exists():
        raise Denied("Your team stands on a published final board, which a merge would rewrite.")
    team_ids = [move.source.pk, move.destination.pk]
    has_chosen = entries.filter(team__in=team_ids, final=True, excluded_for="").exists()
    if phase.state == "closed" and phase.split.access == Split.Access.HIDDEN and has_chosen:
        # One team's choices would also push out the entries that count for the other without a choice.
        finals = len(final_submissions([phase], team_ids))
        if finals > phase.final_entries:
            raise Denied(
                f"“{phase.title}” of {phase.track.title} has closed, so its final entries are fixed. The two teams "
                f"have {finals} there, and one team can keep only {phase.final_entries}, so they cannot merge."
            )
