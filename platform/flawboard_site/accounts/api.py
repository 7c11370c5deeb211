from typing import Any

from django.contrib.auth import logout
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from rest_framework import serializers
from rest_framework.renderers import JSONRenderer

from flawboard_eval.refusals import Refused
from flawboard_site.access import Viewer
from flawboard_site.accounts import people, tokens
from flawboard_site.accounts.models import User
from flawboard_site.files.serving import attachment
from flawboard_site.submissions.listing import for_listing
from flawboard_site.submissions.serializers import SubmissionOut
from flawboard_site.web import fields
from flawboard_site.web.fields import In, Out
from flawboard_site.web.pages import PREVIEW, onward, page
from flawboard_site.web.routes import Form, Values, route
from flawboard_site.web.scope import Scope, administrator, logged_in


class MeOut(Out):
    username = serializers.CharField()
    email = serializers.CharField()
    organizer = serializers.BooleanField(source="may_organize")
    admin = serializers.BooleanField(source="is_superuser")
    wants_mail = serializers.BooleanField()


class MeIn(In):
    wants_mail = fields.flag("If the site can send mail, and you have given an address.", label="Mail me my results")


class TokenIn(In):
    name = fields.line(100, "What it is for, such as “training server”.", required=True, allow_blank=False)


class TokenOut(Out):
    id = serializers.IntegerField()
    name = serializers.CharField()
    hint = serializers.CharField()
    created_at = serializers.DateTimeField()


class NewTokenOut(TokenOut):
    token = serializers.CharField(help_text="It is not shown again.")


class ConfirmationIn(In):
    username = fields.line(150, "Type your username to confirm.", required=True, allow_blank=False)


class RoleIn(In):
    username = fields.line(150, required=True, allow_blank=False)
    organizer = fields.flag("They may create datasets and challenges.")


def to_account(scope: Scope, result: Any) -> str:
    return reverse("account")


@route("GET", "me/", allow=logged_in, gives=MeOut)
def get_me(scope: Scope, values: Values) -> User:
    """Who am I."""
    return scope.user


@route(
    "PATCH",
    "me/",
    allow=logged_in,
    takes=MeIn,
    gives=MeOut,
    form=Form(to_account, "edit/", initial=lambda scope: MeOut(scope.user).data),
)
def edit_me(scope: Scope, values: Values) -> User:
    """Mail settings."""
    scope.user.wants_mail = values.get("wants_mail", scope.user.wants_mail)
    scope.user.save(update_fields=["wants_mail"])
    return scope.user


@route("GET", "me/export/", allow=logged_in, media="application/json")
def export_me(scope: Scope, values: Values) -> HttpResponse:
    """Export my account."""
    scope.viewer = Viewer(scope.user, previewing=True)
    own = SubmissionOut(for_listing(scope.viewer.submissions()), many=True, context={"scope": scope}).data
    document = JSONRenderer().render(
        people.personal_data(scope.user) | {"submissions": own}, renderer_context={"indent": 2}
    )
    return attachment(document, "flawboard-account.json", "application/json")


@route(
    "POST",
    "me/delete/",
    allow=logged_in,
    takes=ConfirmationIn,
    form=Form(lambda scope, _: reverse("home"), button="Delete my account"),
)
def delete_me(scope: Scope, values: Values) -> None:
    """Delete my account.

    Teammates keep the team's entries. A team of one leaves the boards, and its files are deleted.
    This cannot be undone.
    """
    if values["username"] != scope.user.username:
        raise Refused("That is not your username.")
    people.delete_account(scope.user)
    logout(scope.request)


@route("GET", "me/tokens/", allow=logged_in, gives=TokenOut, many=True)
def list_tokens(scope: Scope, values: Values) -> Any:
    """List my API tokens."""
    return scope.user.tokens.order_by("id")


@route(
    "POST",
    "me/tokens/",
    allow=logged_in,
    takes=TokenIn,
    gives=NewTokenOut,
    status=201,
    form=Form(
        to_account, "new/", "Create", done=lambda made: f"Copy your token now; it is not shown again: {made['token']}"
    ),
)
def add_token(scope: Scope, values: Values) -> Values:
    """New API token."""
    token, secret = tokens.issue(scope.user, values["name"])
    return {"id": token.pk, "name": token.name, "hint": token.hint, "created_at": token.created_at, "token": secret}


def token_holder(scope: Scope) -> None:
    get_object_or_404(scope.user.tokens, pk=scope.names["token"])


@route("DELETE", "me/tokens/<int:token>/", allow=token_holder, form=Form(to_account, "revoke/", "Revoke"))
def revoke_token(scope: Scope, values: Values) -> None:
    """Revoke a token."""
    scope.user.tokens.filter(pk=scope.names["token"]).delete()


@route(
    "POST",
    "roles/",
    allow=administrator,
    takes=RoleIn,
    form=Form(to_account, initial=lambda scope: {"organizer": True}, done=lambda _: "Saved."),
)
def set_role(scope: Scope, values: Values) -> None:
    """Make someone an organizer."""
    user = people.user_named(values["username"])
    user.is_organizer = values.get("organizer", True)
    user.save(update_fields=["is_organizer"])


@page("me/", "account.html", logged_in)
def account(scope: Scope) -> Values:
    return {"tokens": scope.user.tokens.order_by("id"), "origin": scope.request.build_absolute_uri("/").rstrip("/")}


@page("preview/", "", logged_in)
def preview(scope: Scope) -> HttpResponse:
    """Start or end looking at the site as a participant does. It only ever takes rights away."""
    scope.request.session[PREVIEW] = not scope.viewer.previewing
    return redirect(onward(scope.request) or "home")
