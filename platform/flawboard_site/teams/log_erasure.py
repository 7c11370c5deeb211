"""Events keep names as they were. A participant who deletes their account must not live on in them."""

from django.db.models import Q

from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Challenge
from flawboard_site.teams.events import TEAM_RENAMED

TEAM_NAME_KEYS = ("team", "former_team", "team_name")  # Release 0.1.0 wrote the last.


def forget_deeds(challenge: Challenge, user: User) -> None:
    """What the audit log lists stays, without its actor."""
    challenge.events.filter(actor=user, audited=False).delete()


def replace_team_name(challenge: Challenge, old: str, new: str) -> None:
    naming = Q(kind=TEAM_RENAMED.kind)
    for key in TEAM_NAME_KEYS:
        naming |= Q(**{f"details__{key}": old})
    for event in challenge.events.filter(naming):
        for key in TEAM_NAME_KEYS:
            if event.details.get(key) == old:
                event.details[key] = new
        if event.kind == TEAM_RENAMED.kind:
            (renaming,) = event.changes
            renaming.update({side: new for side in ("old", "new") if renaming[side] == old})
        event.save(update_fields=["details", "changes"])
