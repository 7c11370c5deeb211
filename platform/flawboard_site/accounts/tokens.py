"""API tokens."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from flawboard_site.accounts.models import Access, Token, User
from flawboard_site.web.agreements import digest_of


class IssuedToken(NamedTuple):
    token: Token
    secret: str  # It cannot be shown again.


def issue(
    user: User, name: str, *, access: str = Access.FULL, challenge_id: int | None = None, days: int | None = None
) -> IssuedToken:
    expires_at = timezone.now() + timedelta(days=days) if days else None
    return set_secret(Token(user=user, name=name, access=access, challenge_id=challenge_id, expires_at=expires_at))


def set_secret(token: Token) -> IssuedToken:
    secret = f"flb_{secrets.token_urlsafe(30)}"
    token.digest = digest_of(secret)
    token.hint = secret[:8]
    token.save()
    return IssuedToken(token, secret)


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        # Other Django APIs say "Token", and people type what they are used to.
        self.keyword = "Token" if request.headers.get("Authorization", "").lower().startswith("token ") else "Bearer"
        return super().authenticate(request)

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = Token.objects.select_related("user", "challenge")
        token = tokens.filter(digest=digest_of(key), user__is_active=True).first()
        if token is None:
            raise exceptions.AuthenticationFailed("This token is wrong or revoked. Make one on your account page.")
        if token.has_expired:
            raise exceptions.AuthenticationFailed(
                f"This token expired on {token.expires_at:%Y-%m-%d}. "
                "Make another on your account page, or with `flawboard login`."
            )
        token.user.acting_token = token
        return token.user, token


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """How the OpenAPI schema describes TokenAuthentication."""

    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
