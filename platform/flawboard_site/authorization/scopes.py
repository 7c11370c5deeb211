"""The token or the login that a URL names."""

from functools import cached_property

from flawboard_site.accounts.models import Token
from flawboard_site.accounts.scopes import ViewerScope
from flawboard_site.authorization import logins
from flawboard_site.authorization.models import DeviceLogin
from flawboard_site.web.throttling import RateLimit

LOGIN = "device/<slug:user_code>/"
# A login takes three look-ups, and a whole class may share one address.
CODE_LIMITS = (RateLimit("user-code", "60/hour", per_user=True), RateLimit("user-code", "1200/hour"))


class TokenScope(ViewerScope):
    @cached_property
    def token(self) -> Token:
        return self.get_or_404("token", self.user.tokens, pk=self.kwargs["token"])

    def look_up(self) -> Token:
        return self.token


class LoginScope(ViewerScope):
    def find_login(self, user_code: str) -> DeviceLogin:
        """The code is short, so guesses are counted."""
        for limit in CODE_LIMITS:
            limit.consume(self.request)
        return logins.waiting_login(user_code)

    @cached_property
    def login(self) -> DeviceLogin:
        return self.find_login(str(self.kwargs["user_code"]))
