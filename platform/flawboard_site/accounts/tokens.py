"""API tokens."""

import hashlib
import secrets
from typing import NamedTuple

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from flawboard_site.accounts.models import Token, User


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class IssuedToken(NamedTuple):
    token: Token
    secret: str  # It cannot be shown again.


def issue(user: User, name: str) -> IssuedToken:
    secret = f"flb_{secrets.token_urlsafe(30)}"
    token = Token.objects.create(user=user, name=name, digest=_digest(secret), hint=secret[:8])
    return IssuedToken(token, secret)


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        # Other Django APIs say "Token", and people type what they are used to.
        self.keyword = "Token" if request.headers.get("Authorization", "").lower().startswith("token ") else "Bearer"
        return super().authenticate(request)

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user").filter(digest=_digest(key), user__is_active=True).first()
        if token is None:
            raise exceptions.AuthenticationFailed("This token is wrong or revoked. Make one on your account page.")
        return token.user, token


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """How the OpenAPI schema describes TokenAuthentication."""

    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
