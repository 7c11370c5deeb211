from django.db.models import QuerySet

from flawboard_site.accounts import selectors, services, tokens
from flawboard_site.accounts.models import Token, User
from flawboard_site.accounts.scopes import TokenScope, ViewerScope, administrator, logged_in
from flawboard_site.accounts.serializers import (
    IssuedTokenSerializer,
    MailSettingsInput,
    MeSerializer,
    RoleInput,
    TokenInput,
    TokenSerializer,
)
from flawboard_site.web.actions import action
from flawboard_site.web.inputs import given


@action("GET", allow=logged_in, gives=MeSerializer)
def get_me(scope: ViewerScope) -> User:
    """Who am I."""
    return scope.user


@action("PATCH", allow=logged_in, gives=MeSerializer)
def edit_me(scope: ViewerScope, data: MailSettingsInput) -> User:
    """Mail settings."""
    for name, value in given(data).items():
        setattr(scope.user, name, value)
        scope.user.save(update_fields=[name])
    return scope.user


@action("GET", allow=logged_in, gives=TokenSerializer, many=True)
def list_tokens(scope: ViewerScope) -> QuerySet[Token]:
    """List my API tokens."""
    return scope.user.tokens.order_by("id")


@action("POST", allow=logged_in, gives=IssuedTokenSerializer, status=201)
def add_token(scope: ViewerScope, data: TokenInput) -> tokens.IssuedToken:
    """New API token."""
    return tokens.issue(scope.user, data.name)


@action("DELETE", allow=logged_in)
def revoke_token(scope: TokenScope) -> None:
    """Revoke a token."""
    scope.token.delete()


@action("POST", allow=administrator)
def set_role(scope: ViewerScope, data: RoleInput) -> None:
    """Make someone an organizer."""
    services.set_organizer(selectors.user_named(data.username), data.organizer)
