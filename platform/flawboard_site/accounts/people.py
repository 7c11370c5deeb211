"""Adding, exporting and deleting accounts."""

import secrets
from typing import Any

from allauth.mfa.models import Authenticator
from django.core.exceptions import ValidationError
from django.db import transaction

from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.models import User
from flawboard_site.teams import services
from flawboard_site.web.errors import Denied


def new_password() -> str:
    return secrets.token_urlsafe(12)


def reset(user: User) -> str:
    """A new password, for someone who has lost theirs or their second factor, or who was disabled."""
    user.is_active = True
    user.set_password(password := new_password())
    user.save()
    Authenticator.objects.filter(user=user).delete()
    return password


@transaction.atomic
def disable(user: User) -> None:
    """Their password goes, and with it their sessions. So do their tokens. Their entries stay."""
    user.is_active = False
    user.set_unusable_password()
    user.save()
    user.tokens.all().delete()


def add_user(name: str, *, password: str | None = None, organizer: bool = False, admin: bool = False) -> User:
    if User.objects.filter(username__iexact=name).exists():
        raise Denied(f"There is already a user called {brief(name)}.")
    user = User(username=name, is_organizer=organizer, is_superuser=admin)
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    user.save()
    return user


def user_named(name: str) -> User:
    if user := User.objects.filter(username__iexact=name).first():
        return user
    raise Refused(f"There is no user called {brief(name)}.")


def personal_data(user: User) -> dict[str, Any]:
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
    alone = [one.slug for one in user.organized.all() if one.organizers.count() == 1]
    alone += [one.slug for one in user.datasets.all() if one.owners.count() == 1]
    if alone:
        raise Denied(f"Nobody else looks after {some(alone)}. Add a co-organizer or owner first.")
    for registration in user.registrations.order_by("challenge"):
        services.forget(registration)
    user.delete()
