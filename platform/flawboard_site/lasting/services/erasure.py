"""The one thing that does change a frozen board: someone deletes their account."""

from flawboard_site.events.erasure import Mentions
from flawboard_site.lasting.models import LONGEST_METHOD, FrozenOverallRow, FrozenRow, RecordedResult
from flawboard_site.teams.events import Departure
from flawboard_site.teams.models import Team


def erase_team(team: Team) -> None:
    """Blank rows stay, so that the others keep the ranks that were cited."""
    FrozenRow.objects.filter(result__submission__team=team).update(team_name="", method="")
    RecordedResult.objects.filter(submission__team=team).update(values=[])
    FrozenOverallRow.objects.filter(team=team).update(team_name="", score=None, cells=[])


def erase_member(departure: Departure) -> None:
    """A team that goes on must not stand on a frozen board under their name."""
    mentions = Mentions([departure.registration.user.username])
    for team in departure.teams:
        for row in FrozenRow.objects.filter(result__submission__team=team):
            if mentions.are_in(row.team_name):
                row.team_name = team.name
            row.method = mentions.erased_from(row.method)[:LONGEST_METHOD]  # The stand-in may be the longer.
            row.save(update_fields=["team_name", "method"])
        overall_rows = FrozenOverallRow.objects.filter(team=team)
        names = filter(mentions.are_in, overall_rows.values_list("team_name", flat=True))
        overall_rows.filter(team_name__in=list(names)).update(team_name=team.name)
