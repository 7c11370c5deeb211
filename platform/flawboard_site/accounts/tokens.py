"""API tokens."""

import hashlib
import secrets
from typing import Any

from rest_framework import authentication, exceptions
from rest_framework.request import Request

from flawboard_site.accounts.models import Token, User


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(user: User, name: str) -> tuple[Token, str]:
    """A new token and its secret, which cannot be shown again."""
    secret = f"flb_{secrets.token_urlsafe(30)}"
    return Token.objects.create(user=user, name=name, digest=_digest(secret), hint=secret[:8]), secret


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        # Other Django APIs say "Token", and people type what they are used to.
        self.keyword = "Token" if request.headers.get("Authorization", "").lower().startswith("token ") else "Bearer"
        return super().authenticate(request)

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = Token.objects.select_related("user").filter(digest=_digest(key), user__is_active=True).first()
        if token is None:
            raise exceptions.AuthenticationFailed("This token is wrong or revoked. Make one on your account page.")
        return token.user, token
