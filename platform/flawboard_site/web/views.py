"""Pages that show something, and what every page shares."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps

from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_safe
from rest_framework.exceptions import ValidationError

from flawboard_eval.refusals import Refused
from flawboard_site.web.actions import Guard
from flawboard_site.web.api import View
from flawboard_site.web.failures import flattened, in_words, refused_page
from flawboard_site.web.inputs import Input, parse
from flawboard_site.web.scopes import Context, Scope

PREVIEW = "previewing"  # A key of the session.


def page_scope[S: Scope](scope_type: type[S], request: HttpRequest, kwargs: Mapping[str, str | int]) -> S:
    return scope_type(request, kwargs, previewing=bool(request.session.get(PREVIEW)))


def render_page(scope: Scope, template: str, context: Context, status: int = 200) -> HttpResponseBase:
    return render(scope.request, template, {**context, **scope.page_context()}, status=status)


def page[S: Scope](template: str, *, allow: Guard) -> Callable[[Callable[[S], Context | HttpResponseBase]], View]:
    """Make a view of a function that takes a scope and returns its template's context, or else a response."""

    def decorate(show: Callable[[S], Context | HttpResponseBase]) -> View:
        scope_type: type[S] = inspect.get_annotations(show)["scope"]

        @require_safe
        @wraps(show)
        def view(request: HttpRequest, /, **kwargs: str | int) -> HttpResponseBase:
            scope = page_scope(scope_type, request, kwargs)
            try:
                allow(scope)
                result = show(scope)
                return result if isinstance(result, HttpResponseBase) else render_page(scope, template, result)
            except Refused as error:
                return refused_page(request, error)

        return view

    return decorate


def read_query[Data: Input](scope: Scope, query_type: type[Data]) -> Data:
    """A page's query, read as its API route reads it."""
    filled = {key: value for key, value in scope.request.GET.items() if value}
    try:
        return parse(query_type, filled)
    except ValidationError as error:
        raise Refused(in_words(flattened(error.detail))) from None


def paginate[Item](scope: Scope, items: Sequence[Item] | QuerySet[Model, Item], size: int = 50) -> Page[Item]:
    return Paginator(items, size).get_page(scope.request.GET.get("page"))


def next_address(request: HttpRequest) -> str | None:
    """Where the request asks to go next, if that is on this site."""
    address = request.POST.get("next") or request.GET.get("next", "")
    return address if address.startswith("/") and url_has_allowed_host_and_scheme(address, allowed_hosts=None) else None
