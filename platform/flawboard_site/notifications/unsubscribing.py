"""The code in a mail's unsubscribe link. It needs no login, never expires, and can only stop mail."""

from django.core import signing

from flawboard_site.accounts.models import User
from flawboard_site.web.errors import Missing


def _signer() -> signing.Signer:
    return signing.Signer(salt="flawboard.unsubscribe", sep=".")


def code_for(user: User) -> str:
    return _signer().sign(str(user.pk))


def user_with(code: str) -> User:
    try:
        return User.objects.get(pk=_signer().unsign(code))
    except signing.BadSignature, User.DoesNotExist:
        raise Missing(
            "This link is cut short, or no longer valid. Log in, and turn mail off under Mail settings."
        ) from None
