"""The extra submissions that organizers have granted."""

from flawboard_site.challenges.scopes import ChallengeScope, organizer
from flawboard_site.submissions import grants
from flawboard_site.submissions.serializers.grants import GrantSerializer
from flawboard_site.teams.scopes import GrantScope
from flawboard_site.web.actions import action


@action("GET", allow=organizer, gives=GrantSerializer, many=True)
def list_grants(scope: ChallengeScope) -> list[grants.GrantUse]:
    """List the grants of extra submissions, newest first."""
    return grants.grants_in(scope.challenge)


@action("DELETE", allow=organizer)
def revoke_grant(scope: GrantScope) -> None:
    """Revoke a grant.

    The team loses what it has not yet used of it. The entries that it has made stay.
    """
    grants.revoke(scope.grant, actor=scope.user)
