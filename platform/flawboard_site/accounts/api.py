from flawboard_site.accounts import selectors, services
from flawboard_site.accounts.models import User
from flawboard_site.accounts.scopes import ViewerScope, administrator, logged_in
from flawboard_site.accounts.serializers import MailSettingsInput, MeSerializer, RoleInput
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


@action("POST", allow=administrator)
def set_role(scope: ViewerScope, data: RoleInput) -> None:
    """Make someone an organizer."""
    services.set_organizer(selectors.user_named(data.username), data.organizer)
