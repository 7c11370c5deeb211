"""Adding and changing accounts."""

import secrets

from allauth.mfa.models import Authenticator
from django.core.exceptions import ValidationError
from django.db import transaction

from flawboard_eval.refusals import Refused, brief
from flawboard_site.accounts.models import User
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
    user = User(username=name, is_organizer=organizer, is_superuser=admin, added_by_operator=True)
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    user.save()
    return user


def set_organizer(user: User, is_organizer: bool) -> None:
    user.is_organizer = is_organizer
    user.save(update_fields=["is_organizer"])
