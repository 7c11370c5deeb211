from django.db.models import QuerySet
from django.urls import reverse

from flawboard_site.accounts.models import Token
from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.accounts.serializers import TokenSerializer
from flawboard_site.accounts.tokens import IssuedToken
from flawboard_site.authorization import logins, services
from flawboard_site.authorization.scopes import LoginScope, TokenScope
from flawboard_site.authorization.serializers import (
    ApprovalInput,
    DeviceCodeInput,
    IssuedTokenSerializer,
    LoginInput,
    LoginInstructions,
    LoginInstructionsSerializer,
    TokenInput,
)
from flawboard_site.web.actions import action
from flawboard_site.web.scopes import Scope, anyone
from flawboard_site.web.throttling import RateLimit

NEW_LOGINS = RateLimit("device-login", "300/hour")


@action("GET", allow=logged_in, gives=TokenSerializer, many=True)
def list_tokens(scope: ViewerScope) -> QuerySet[Token]:
    """List my API tokens."""
    return scope.user.tokens.select_related("challenge").order_by("id")


@action("POST", allow=logged_in, gives=IssuedTokenSerializer, status=201)
def add_token(scope: ViewerScope, data: TokenInput) -> IssuedToken:
    """New API token.

    Whoever has it can act as you, within its limits.
    """
    return services.issue_token(scope.viewer, data)


@action("DELETE", allow=logged_in)
def revoke_token(scope: TokenScope) -> None:
    """Revoke a token."""
    scope.token.delete()


@action("POST", allow=anyone, gives=LoginInstructionsSerializer, status=201)
def begin_login(scope: Scope, data: LoginInput) -> LoginInstructions:
    """Begin a login that a person approves in a browser."""
    NEW_LOGINS.consume(scope.request)
    login, device_code = logins.begin(data)
    return LoginInstructions(
        device_code=device_code,
        user_code=login.user_code,
        verification_uri=scope.request.build_absolute_uri(reverse("enter_code")),
        verification_uri_complete=scope.request.build_absolute_uri(reverse("approve_login", args=[login.user_code])),
        expires_in=int(logins.LIFETIME.total_seconds()),
        interval=logins.INTERVAL_SECONDS,
    )


@action("POST", allow=anyone, gives=IssuedTokenSerializer)
def collect_token(scope: Scope, data: DeviceCodeInput) -> IssuedToken:
    """Collect the token of an approved login, once.

    Until then the error's code is `authorization_pending` or `slow_down`. `access_denied` and `expired_token` end it.
    """
    return logins.collect(data.device_code)


@action("POST", allow=logged_in, gives=TokenSerializer, status=201)
def approve_login(scope: LoginScope, data: ApprovalInput) -> Token:
    """Approve a login.

    The program that shows this code gets a token, and can then act as you within these limits.
    """
    return logins.approve(scope.login, scope.viewer, data)


@action("POST", allow=logged_in)
def deny_login(scope: LoginScope) -> None:
    """Deny a login.

    The program that shows this code gets no token.
    """
    logins.deny(scope.login)
