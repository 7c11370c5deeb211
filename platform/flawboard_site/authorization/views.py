from collections.abc import Mapping

from django.http import HttpResponseBase
from django.shortcuts import redirect

from flawboard_site.accounts.models import Token
from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.accounts.tokens import IssuedToken
from flawboard_site.accounts.views import AccountFormView
from flawboard_site.authorization import api
from flawboard_site.authorization.scopes import LoginScope
from flawboard_site.authorization.serializers import USUAL_ACCESS, USUAL_DAYS
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.selectors import challenge_titles
from flawboard_site.web.errors import Missing
from flawboard_site.web.form_views import Choices
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import page

ALL_CHALLENGES = {"": "All challenges"}


def _likeliest_challenge(scope: ViewerScope) -> str:
    """The one that the user joined last, or else the newest of their own, or else the newest."""
    slugs = visible_challenges(scope.viewer).order_by("-id").values_list("slug", flat=True)
    joined = slugs.filter(registrations__user=scope.user).order_by("-registrations__id")
    return joined.first() or slugs.filter(organizers=scope.user).first() or slugs.first() or ""


class AddTokenView(AccountFormView[IssuedToken]):
    action = api.add_token
    button = "Create"

    def get_initial(self) -> Mapping[str, object]:
        return {"challenge": _likeliest_challenge(self.scope), "access": USUAL_ACCESS, "days": USUAL_DAYS}

    def get_choices(self) -> Choices:
        return {"challenge": challenge_titles(self.scope.viewer) | ALL_CHALLENGES}

    def get_success_message(self, result: IssuedToken) -> str:
        return f"Copy your token now; it is not shown again: {result.secret}"


class RevokeTokenView(AccountFormView[None]):
    action = api.revoke_token
    button = "Revoke"


@page("authorization/enter_code.html", allow=logged_in)
def enter_code(scope: LoginScope) -> Context | HttpResponseBase:
    typed = scope.request.GET.get("code")
    if typed is None:
        return {}
    try:
        return redirect("approve_login", scope.find_login(typed).user_code)
    except Missing as error:
        return {"typed": typed, "fault": str(error)}


class ApproveLoginView(AccountFormView[Token]):
    action = api.approve_login
    scope: LoginScope
    template_name = "authorization/approve_login.html"
    button = "Approve"

    def get_initial(self) -> Mapping[str, object]:
        login = self.scope.login
        return {"name": login.name, "challenge": login.challenge_slug, "access": login.access, "days": login.days}

    def get_choices(self) -> Choices:
        titles = challenge_titles(self.scope.viewer)
        wanted = self.scope.login.challenge_slug
        if wanted and wanted not in titles:  # Otherwise the list would fall to another choice, unnoticed.
            titles[wanted] = f"{wanted} (you see no such challenge)"
        return {"challenge": titles | ALL_CHALLENGES}

    def get_context_data(self) -> Context:
        return {"login": self.scope.login}

    def get_success_message(self, result: Token) -> str:
        return "The login is approved. Go back to your terminal."


class DenyLoginView(AccountFormView[None]):
    action = api.deny_login
    scope: LoginScope
    button = "Deny"

    def get_context_data(self) -> Context:
        return {"subject": self.scope.login.user_code}

    def get_success_message(self, result: None) -> str:
        return "The login is denied."
