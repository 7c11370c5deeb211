"""Routes, declared once. An action has an API route and a form page, and both run the same function.

The function's docstring is its title and help, on the page and in the API's schema alike. Whatever an organizer
changes goes into the challenge's audit log from here, so that no action can forget to.
"""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from rest_framework.serializers import Serializer

from flawboard_eval.refusals import brief
from flawboard_site.challenges.models import Challenge
from flawboard_site.web.scope import Scope, anyone, organizer

type Values = dict[str, Any]
type Shape = type[Serializer[Any]]


@dataclass(frozen=True)
class Form:
    """How an action looks as a page."""

    then: Callable[[Scope, Any], str]  # Where to go afterwards, given the result.
    at: str = ""  # Its address, after the API's.
    button: str = "Save"
    initial: Callable[[Scope], Mapping[str, Any]] = lambda scope: {}
    choices: Callable[[Scope], Mapping[str, Mapping[Any, str]]] = lambda scope: {}
    preface: Callable[[Scope], str] = lambda scope: ""  # Markdown to read first, such as rules.
    template: str = "form.html"
    context: Callable[[Scope], Mapping[str, Any]] = lambda scope: {}
    done: Callable[[Any], str] = lambda result: ""  # A message for the next page.


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    run: Callable[[Scope, Values], Any]
    allow: Callable[[Scope], None] = anyone
    takes: Shape | None = None  # The body; for GET, or beside a raw body, the query.
    gives: Shape | None = None
    many: bool = False  # It returns a list, which is paged.
    media: str = ""  # It returns a response of its own, of this type.
    raw_body: bool = False
    status: int = 200
    throttled: bool = True
    form: Form | None = None
    logged_as: Callable[[Values], str] | None = None  # Where the title would misstate what was done.

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def title(self) -> str:
        return (inspect.getdoc(self.run) or "").partition("\n")[0].rstrip(".")

    @property
    def help(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").partition("\n")[2].split())

    def perform(self, scope: Scope, values: Values) -> Any:
        if self.method == "GET" or self.allow is not organizer:
            return self.run(scope, values)
        with transaction.atomic():
            result = self.run(scope, dict(values))
            if values or self.method != "PATCH":
                record(scope, scope.challenge, self.logged_as(values) if self.logged_as else self.title, values)
        return result


def record(scope: Scope, challenge: Challenge, action: str, values: Mapping[str, Any]) -> None:
    named = {"team_name": scope.team.name} if "team" in scope.names else {}  # A merge may end the team and its id.
    details = {
        key: brief(value if isinstance(value, str) else json.dumps(value, default=str), 300)
        for key, value in {**scope.names, **named, **values}.items()
        if key != "challenge"
    }
    challenge.events.create(actor=scope.user, action=action, details=details)


ROUTES: list[Route] = []


def route[Run: Callable[[Scope, Values], Any]](method: str, path: str, **options: Any) -> Callable[[Run], Run]:
    def declare(run: Run) -> Run:
        ROUTES.append(Route(method, path, run, **options))
        return run

    return declare


def to_result(scope: Scope, result: Any) -> str:
    return str(result.get_absolute_url())
