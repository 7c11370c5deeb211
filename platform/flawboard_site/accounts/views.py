from collections.abc import Mapping

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from flawboard_site.accounts import api
from flawboard_site.accounts.scopes import ViewerScope, logged_in
from flawboard_site.accounts.serializers import MeSerializer
from flawboard_site.web.form_views import ActionFormView
from flawboard_site.web.scopes import Context
from flawboard_site.web.views import PREVIEW, next_address, page


@page("account.html", allow=logged_in)
def account(scope: ViewerScope) -> Context:
    tokens = scope.user.tokens.select_related("challenge").order_by("id")
    origin = scope.request.build_absolute_uri("/").rstrip("/")
    return {"tokens": tokens, "origin": origin, "address_days": settings.ADDRESS_DAYS}


@page("", allow=logged_in)
def preview(scope: ViewerScope) -> HttpResponse:
    """Start or end looking at the site as a participant does. It only ever takes rights away."""
    scope.request.session[PREVIEW] = "end" not in scope.request.GET
    return redirect(next_address(scope.request) or "home")


class AccountFormView[Result](ActionFormView[ViewerScope, Result]):
    def get_success_url(self, result: Result) -> str:
        return reverse("account")


class MailSettingsView(AccountFormView[object]):
    action = api.edit_me

    def get_initial(self) -> Mapping[str, object]:
        return MeSerializer(self.scope.user).data


class SetRoleView(AccountFormView[None]):
    action = api.set_role

    def get_initial(self) -> Mapping[str, object]:
        return {"organizer": True}

    def get_success_message(self, result: None) -> str:
        return "Saved."
