"""The scope that knows who is asking, and the guards that go by that alone."""

from functools import cached_property

from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.web.errors import Forbidden
from flawboard_site.web.scopes import Context, Scope


class ViewerScope(Scope):
    @cached_property
    def viewer(self) -> Viewer:
        return Viewer(self.request.user, self.previewing)

    @property
    def user(self) -> User:
        return self.viewer.require_user()

    def renew_viewer(self) -> None:
        """After an action that has given the caller more to organize or own."""
        self.viewer = Viewer(self.user)

    def page_context(self) -> Context:
        return {"viewer": self.viewer}


def logged_in(scope: ViewerScope) -> None:
    scope.viewer.require_user()
    scope.look_up()


def may_organize(scope: ViewerScope) -> None:
    if not scope.user.may_organize:
        raise Forbidden("Only organizers may do this. An administrator can make you one.")


def any_organizer(scope: ViewerScope) -> None:
    """A challenge's co-organizer counts, even without the right to create one."""
    if not scope.user.organized.exists():
        may_organize(scope)


def administrator(scope: ViewerScope) -> None:
    if not scope.user.is_admin:
        raise Forbidden("Only an administrator may do this.")
