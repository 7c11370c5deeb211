"""Exporting and deleting an account, which reaches into every subject."""

from django.db import transaction

from flawboard_eval.refusals import some
from flawboard_site.accounts.models import User
from flawboard_site.teams import services as teams
from flawboard_site.web.errors import Denied


def personal_data(user: User) -> dict[str, object]:
    """What is stored about a person, apart from submissions, whose scores obey the usual rules."""
    return {
        "username": user.username,
        "email": user.email,
        "joined_at": user.date_joined,
        "tokens": list(user.tokens.values("name", "created_at")),
        "registrations": list(
            user.registrations.values("challenge__slug", "status", "team__name", "rules", "created_at")
        ),
        "accepted_terms": list(user.acceptances.values("dataset__slug", "terms", "created_at")),
        "organizes": list(user.organized.values_list("slug", flat=True)),
        "owns": list(user.datasets.values_list("slug", flat=True)),
    }


@transaction.atomic
def delete_account(user: User) -> None:
    """Teammates keep the team's entries. A team of one leaves the boards, and its files are deleted."""
    orphans = [challenge.slug for challenge in user.organized.all() if challenge.organizers.count() == 1]
    orphans += [dataset.slug for dataset in user.datasets.all() if dataset.owners.count() == 1]
    if orphans:
        raise Denied(f"Nobody else looks after {some(orphans)}. Add a co-organizer or owner first.")
    for registration in user.registrations.order_by("challenge"):
        teams.forget(registration)
    user.delete()
