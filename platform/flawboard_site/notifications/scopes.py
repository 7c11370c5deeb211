from functools import cached_property

from flawboard_site.accounts.models import User
from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.notifications import unsubscribing


class UnsubscribeScope(ViewerScope):
    @cached_property
    def recipient(self) -> User:
        """Of the mail that held the link, whoever is logged in."""
        return unsubscribing.user_with(str(self.kwargs["code"]))

    def look_up(self) -> User:
        return self.recipient
