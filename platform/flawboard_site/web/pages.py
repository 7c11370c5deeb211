"""Pages: those that show something, and the form of each action."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_safe

from flawboard_eval.refusals import Refused
from flawboard_site.errors import LoginNeeded, TermsNeeded
from flawboard_site.web import forms
from flawboard_site.web.failures import flattened, in_words, refused_page
from flawboard_site.web.middleware import zone_named
from flawboard_site.web.routes import ROUTES, Form, Route, Shape, Values
from flawboard_site.web.scope import Scope, anyone

Show = TypeVar("Show", bound=Callable[[Scope], Any])
PREVIEW = "previewing"  # A key of the session.
PAGES: list[URLPattern] = []


def _view(
    respond: Callable[[Scope], HttpResponseBase], allow: Callable[[Scope], None]
) -> Callable[..., HttpResponseBase]:
    def view(request: HttpRequest, **names: Any) -> HttpResponseBase:
        scope = Scope(request, names, bool(request.session.get(PREVIEW)))
        try:
            allow(scope)
            return respond(scope)
        except TermsNeeded:
            dataset = scope.dataset if "dataset" in names else scope.track.version.dataset
            return redirect(reverse("accept_terms", args=[dataset.slug], query={"next": request.get_full_path()}))
        except Refused as error:
            return refused_page(request, error)

    return view


def _render(scope: Scope, template: str, context: Values, status: int = 200) -> HttpResponseBase:
    """Each page of a challenge gets what its header needs."""
    context = {"viewer": scope.viewer, **context}
    if {"challenge", "submission"} & scope.names.keys():
        challenge = scope.challenge
        context |= {"challenge": challenge, "organizes": scope.viewer.organizes(challenge)}
        context["registration"] = scope.viewer.registrations.get(challenge.pk)
    if {"track", "submission"} & scope.names.keys():
        context |= {"track": scope.track, "phases": scope.phases}
    return render(scope.request, template, context, status=status)


def page(address: str, template: str, allow: Callable[[Scope], None] = anyone) -> Callable[[Show], Show]:
    """The function returns the template's context, and its name is the URL's."""

    def declare(show: Show) -> Show:
        def respond(scope: Scope) -> HttpResponseBase:
            result = show(scope)
            return result if isinstance(result, HttpResponseBase) else _render(scope, template, result)

        PAGES.append(path(address, require_safe(_view(respond, allow)), name=show.__name__))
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


def _form_page(route: Route, form: Form) -> Callable[[Scope], HttpResponseBase]:
    def respond(scope: Scope) -> HttpResponseBase:
        if scope.request.method != "POST":
            return _show_form(scope, route, form, None, {}, 200)
        # Its times were shown and typed in that zone, whichever the browser has chosen since.
        with timezone.override(zone_named(scope.request.POST.get("zone", ""))):
            return _take_form(scope, route, form)

    return respond


def _take_form(scope: Scope, route: Route, form: Form) -> HttpResponseBase:
    request, values = scope.request, {}
    posted: dict[str, Any] = request.POST.dict()
    if route.takes:
        blank, editing = route.takes(), route.method == "PATCH"
        if editing:
            edits = forms.edits(blank, posted, form.initial(scope))
            posted = edits.posted
            if edits.clashes:
                return _show_form(scope, route, form, posted, edits.clashes, 409)
        data = forms.answer(blank, posted | request.FILES.dict())
        data = {name: value for name, value in data.items() if not editing or name in edits.changed}
        serializer = route.takes(data=data, partial=editing)
        if not serializer.is_valid():
            return _show_form(scope, route, form, posted, flattened(serializer.errors), 400)
        values = dict(serializer.validated_data)
    try:
        result = route.perform(scope, values)
    except (LoginNeeded, TermsNeeded):
        raise
    except Refused as error:
        saved = Scope(request, scope.names, scope.viewer.previewing)  # The rows in hand may hold what was refused.
        return _show_form(saved, route, form, posted, {"": [str(error)]}, getattr(error, "status", 400))
    if message := form.done(result):
        messages.success(request, message)
    return redirect(onward(request) or form.then(scope, result))


def _show_form(
    scope: Scope, route: Route, form: Form, posted: Values | None, errors: dict[str, list[str]], status: int
) -> HttpResponseBase:
    fields = (
        forms.describe(route.takes(), form.initial(scope), form.choices(scope), posted, errors) if route.takes else []
    )
    context = {
        "route": route,
        "zone": str(timezone.get_current_timezone()),  # Django's name for a fixed offset is not the zone's key.
        "form": form,
        "fields": fields,
        "sections": forms.in_sections(fields),
        "faults": errors.get("", []),
        "preface": form.preface(scope),
    }
    return _render(scope, form.template, {**context, **form.context(scope)}, status)


def onward(request: HttpRequest) -> str | None:
    """Where the request asks to go next, if that is on this site."""
    address = request.POST.get("next") or request.GET.get("next", "")
    return address if address.startswith("/") and url_has_allowed_host_and_scheme(address, allowed_hosts=None) else None


def patterns() -> list[URLPattern]:
    """Forms first, since `challenges/new/` would otherwise be taken for a challenge."""
    accepting = require_http_methods(["GET", "HEAD", "POST"])
    return [
        path(route.path + route.form.at, accepting(_view(_form_page(route, route.form), route.allow)), name=route.name)
        for route in ROUTES
        if route.form
    ] + PAGES
