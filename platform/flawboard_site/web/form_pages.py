"""The page of each action that has a form."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from flawboard_eval.refusals import Refused
from flawboard_site.web import forms
from flawboard_site.web.errors import LoginNeeded, TermsNeeded
from flawboard_site.web.failures import flattened
from flawboard_site.web.middleware import zone_named
from flawboard_site.web.pages import framed, guarded, onward
from flawboard_site.web.routes import ROUTES, Form, Route, Values
from flawboard_site.web.scope import Scope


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
            edits = forms.find_edits(blank, posted, form.initial(scope))
            posted = edits.posted
            if edits.clashes:
                return _show_form(scope, route, form, posted, edits.clashes, 409)
        data = forms.read_answer(blank, posted, request.FILES.dict())
        data = {name: value for name, value in data.items() if not editing or name in edits.changed}
        serializer = route.takes(data=data, partial=editing)
        if not serializer.is_valid():
            return _show_form(scope, route, form, posted, flattened(serializer.errors), 400)
        values = dict(serializer.validated_data)
    try:
        result = route.perform(scope, values)
    except LoginNeeded, TermsNeeded:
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
    fields = forms.bind(route.takes(), form.initial(scope), form.choices(scope), posted, errors) if route.takes else []
    context = {
        "form_action": route,
        "button": form.button,
        "zone": str(timezone.get_current_timezone()),  # Django's name for a fixed offset is not the zone's key.
        "form": form,
        "fields": fields,
        "any_shown": any(field.widget != "hidden" for field in fields),
        "sections": forms.in_sections(fields),
        "faults": errors.get("", []),
        "preface": form.preface(scope),
    }
    return framed(scope, form.template, {**context, **form.context(scope)}, status)


def patterns() -> list[URLPattern]:
    accepting = require_http_methods(["GET", "HEAD", "POST"])
    return [
        path(
            route.path + route.form.at,
            _marked(route, accepting(guarded(_form_page(route, route.form), route.allow))),
            name=route.name,
        )
        for route in ROUTES
        if route.form
    ]


def _marked(route: Route, view: Any) -> Any:
    view.view_class = type("Old", (), {"action": route})
    return view
