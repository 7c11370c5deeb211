"""Pages that show something, and what every page shares."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern, path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_safe

from flawboard_eval.refusals import Refused
from flawboard_site.challenges.access import organizes, registrations_of
from flawboard_site.web.failures import flattened, in_words, refused_page
from flawboard_site.web.routes import Shape, Values
from flawboard_site.web.scope import Scope, anyone

PREVIEW = "previewing"  # A key of the session.
PAGES: list[URLPattern] = []


def guarded(
    respond: Callable[[Scope], HttpResponseBase], allow: Callable[[Scope], None]
) -> Callable[..., HttpResponseBase]:
    def view(request: HttpRequest, **names: Any) -> HttpResponseBase:
        scope = Scope(request, names, bool(request.session.get(PREVIEW)))
        try:
            allow(scope)
            return respond(scope)
        except Refused as error:
            return refused_page(request, error)

    return view


def framed(scope: Scope, template: str, context: Values, status: int = 200) -> HttpResponseBase:
    """Each page of a challenge gets what its header needs."""
    context = {"viewer": scope.viewer, **context}
    if {"challenge", "submission"} & scope.names.keys():
        challenge = scope.challenge
        context |= {"challenge": challenge, "organizes": organizes(scope.viewer, challenge)}
        context["registration"] = registrations_of(scope.viewer).get(challenge.pk)
    if {"track", "submission"} & scope.names.keys():
        context |= {"track": scope.track, "phases": scope.phases}
    return render(scope.request, template, context, status=status)


def page[Show: Callable[[Scope], Any]](
    address: str, template: str, allow: Callable[[Scope], None] = anyone
) -> Callable[[Show], Show]:
    """The function returns the template's context, and its name is the URL's."""

    def declare(show: Show) -> Show:
        def respond(scope: Scope) -> HttpResponseBase:
            result = show(scope)
            return result if isinstance(result, HttpResponseBase) else framed(scope, template, result)

        PAGES.append(path(address, require_safe(guarded(respond, allow)), name=show.__name__))
        return show

    return declare


def query(scope: Scope, shape: Shape) -> Values:
    """A page's query, read as its API route reads it."""
    serializer = shape(data={key: value for key, value in scope.request.GET.items() if value})
    if not serializer.is_valid():
        raise Refused(in_words(flattened(serializer.errors)))
    return dict(serializer.validated_data)


def paged(scope: Scope, items: Any, size: int = 50) -> Page[Any]:
    return Paginator(items, size).get_page(scope.request.GET.get("page"))


def onward(request: HttpRequest) -> str | None:
    """Where the request asks to go next, if that is on this site."""
    address = request.POST.get("next") or request.GET.get("next", "")
    return address if address.startswith("/") and url_has_allowed_host_and_scheme(address, allowed_hosts=None) else None
