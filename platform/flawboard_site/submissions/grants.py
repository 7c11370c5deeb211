"""How much of its grants a team has used, and taking back the rest.

Grants and the entries that use them stay together: both pass to the other team in a merge, and neither goes along
with someone who leaves. A team's grants in a phase are used oldest first.
"""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.events.changes import Change
from flawboard_site.events.services import record
from flawboard_site.submissions.models import Submission
from flawboard_site.teams import events
from flawboard_site.teams.models import Grant, Team
from flawboard_site.web.errors import Denied


@dataclass(frozen=True)
class GrantUse:
    grant: Grant
    used: int

    @property
    def left(self) -> int:
        return self.grant.count - self.used


def _extra_entries() -> QuerySet[Submission]:
    return Submission.objects.filter(extra=True, status__in=Submission.COUNTED)


def extra_left(team: Team, phase: Phase) -> int:
    granted = team.granted_in(phase)
    used = _extra_entries().filter(team=team, phase=phase).count() if granted else 0
    return max(0, granted - used)


def cover_retry(submission: Submission) -> None:
    """A failed entry gives its granted submission back. If that is gone when it is scored again, it gets another."""
    team, phase = submission.team, submission.phase
    if submission.extra and _extra_entries().filter(team=team, phase=phase).count() > team.granted_in(phase):
        team.grants.create(phase=phase, count=1)


def grants_in(challenge: Challenge) -> list[GrantUse]:
    """Newest first."""
    grants = Grant.objects.filter(team__challenge=challenge).select_related("team", "phase__track").order_by("id")
    unassigned = Counter(_extra_entries().filter(team__challenge=challenge).values_list("team", "phase"))
    uses = []
    for grant in grants:
        used = min(grant.count, unassigned[grant.team_id, grant.phase_id])
        unassigned[grant.team_id, grant.phase_id] -= used
        uses.append(GrantUse(grant, used))
    return uses[::-1]


def use_of(challenge: Challenge, grant_id: int) -> GrantUse | None:
    return next((use for use in grants_in(challenge) if use.grant.pk == grant_id), None)


@transaction.atomic
def revoke(grant: Grant, *, actor: User) -> None:
    """Take back what is unused. The entries that were made stay."""
    challenge = grant.team.challenge
    challenge.lock()  # Now no merge can move the grant.
    for team in challenge.teams.filter(grants=grant):
        team.lock()  # And no entry can use it.
    use = use_of(challenge, grant.pk)
    if use is None or use.left == 0:
        raise Denied("Nothing is left of this grant. To take back an entry that used it, exclude that entry.")
    grant = use.grant
    granted = grant.team.granted_in(grant.phase)
    change = Change.of("extra_submissions", granted, granted - use.left)
    record(events.GRANT_REVOKED, grant, actor=actor, changes=[change])
    if use.used:
        grant.count = use.used
        grant.save(update_fields=["count"])
    else:
        grant.delete()
