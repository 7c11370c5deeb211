"""Every API error has one shape, and every page's error one look."""

import logging
import math
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import urlencode
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from flawboard_eval.refusals import Refused
from flawboard_site.web.errors import Denied, LoginNeeded, Missing, StepNeeded
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.outages import failed_service

AWAY = "{} is not answering just now. Try again in a minute."
REFUSED = "That is not possible"
log = logging.getLogger(__name__)


class Error(OutputSerializer):
    code = serializers.CharField(
        help_text="Such as refused, invalid, quota_spent, phase_closed, forbidden or not_found."
    )
    message = serializers.CharField()
    fields = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))  # type: ignore[assignment]


class Failure(OutputSerializer):
    error = Error()


def _body(code: str, message: str, fields: dict[str, list[str]] | None = None) -> dict[str, object]:
    return {"error": {"code": code, "message": message, "fields": fields or {}}}


def flattened(detail: object, name: str = "") -> dict[str, list[str]]:
    """A serializer's errors by dotted name."""
    children: Iterable[tuple[object, object]]
    match detail:
        case dict():
            children = detail.items()
        case list() if not all(isinstance(item, str) for item in detail):
            children = enumerate(detail)
        case list():
            return {name: list(map(str, detail))} if detail else {}
        case _:
            return {name: [str(detail)]}
    errors: dict[str, list[str]] = {}
    for key, child in children:
        errors |= flattened(child, name if key == "non_field_errors" else f"{name}.{key}".lstrip("."))
    return errors


def in_words(fields: dict[str, list[str]]) -> str:
    return "\n".join(f"{name}: {' '.join(messages)}".removeprefix(": ") for name, messages in fields.items())


def _what_is_missing(error: Exception) -> str:
    return str(error) if isinstance(error, Missing) else "There is nothing here, or nothing that you may see."


def api_failure(error: Exception, context: Mapping[str, Any]) -> HttpResponse | None:
    """Pages link to the API's downloads. Whoever follows such a link gets a page, or is led to the missing step."""
    request: HttpRequest = context["request"]._request
    response = _json_failure(error)
    if response is None or _wants_json(request):
        return response
    if isinstance(error, Refused):
        return refused_page(request, error, back_to=_linking_page(request))
    failure = response.data["error"]
    title = "Not found" if isinstance(error, Http404) else REFUSED
    return _failure(request, response.status_code, failure["code"], title, failure["message"])


def _wants_json(request: HttpRequest) -> bool:
    asks_for_page = request.get_preferred_type(["application/json", "text/html"]) == "text/html"
    from_link = asks_for_page and request.method == "GET" and "Authorization" not in request.headers
    return request.path.startswith("/api/") and not from_link


def _linking_page(request: HttpRequest) -> str:
    """To come back to the download itself would leave the browser on the form that led there."""
    site = request.build_absolute_uri("/")
    referrer = request.headers.get("Referer", "")
    return f"/{referrer.removeprefix(site)}" if referrer.startswith(site) else ""


def _json_failure(error: Exception) -> Response | None:
    challenge = {"WWW-Authenticate": "Bearer"}
    if isinstance(error, Denied):
        wait = max(1, math.ceil((error.until - timezone.now()).total_seconds())) if error.until else 0
        headers = challenge if isinstance(error, LoginNeeded) else {"Retry-After": str(wait)} if wait else {}
        cure = f" On the command line: {error.command}" if isinstance(error, StepNeeded) and error.command else ""
        return Response(_body(error.code, f"{error}{cure}"), error.status, headers=headers)
    if isinstance(error, Refused):
        return Response(_body("refused", str(error)), 400)
    if isinstance(error, Http404):
        return Response(_body("not_found", _what_is_missing(error)), 404)
    if service := failed_service(error):
        log.warning("%s did not answer: %s", service, type(error).__name__)
        return Response(_body("unavailable", AWAY.format(service)), 503)
    if isinstance(error, SuspiciousOperation | RecursionError):
        return Response(_body("invalid", "The request is too large, or too deeply nested."), 400)
    if isinstance(error, exceptions.ValidationError):
        return Response(_body("invalid", in_words(flattened(error.detail)), flattened(error.detail)), 400)
    if isinstance(error, exceptions.APIException):
        wait = math.ceil(getattr(error, "wait", None) or 0)
        headers = challenge if error.status_code == 401 else {"Retry-After": str(wait)} if wait else {}
        return Response(_body(error.default_code, str(error.detail)), error.status_code, headers=headers)
    return None


def _failure(request: HttpRequest, status: int, code: str, title: str, message: str) -> HttpResponse:
    if _wants_json(request):
        return JsonResponse(_body(code, message), status=status)
    context = {"title": title, "message": message}
    # With the request, the page would ask the database who is logged in, and that may be what failed.
    return HttpResponse(render_to_string("error.html", context, request if status < 500 else None), status=status)


def refused_page(request: HttpRequest, error: Refused, back_to: str = "") -> HttpResponse:
    back_to = back_to or request.get_full_path()
    if isinstance(error, LoginNeeded):
        return redirect_to_login(back_to)
    if isinstance(error, StepNeeded):
        return redirect(f"{error.address}?{urlencode({'next': back_to})}")
    return _failure(request, getattr(error, "status", 400), "refused", REFUSED, str(error))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _failure(request, 404, "not_found", "Not found", _what_is_missing(exception))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """The CSRF check has failed. Nearly always, its user has logged in since the form was opened."""
    message = (
        "Nothing was done. The form was opened before you last logged in, or your browser keeps no cookies for this "
        "site. Go back, reload the page, and send the form again."
    )
    return _failure(request, 403, "forbidden", "This form has expired", message)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request was not understood. If the site is reached under a new name, set FLAWBOARD_PUBLIC_URL."
    return JsonResponse(_body("invalid", message), status=400)


def server_error(request: HttpRequest) -> HttpResponse:
    if service := failed_service(sys.exception()):
        return _failure(request, 503, "unavailable", "Back soon", AWAY.format(service))
    return _failure(request, 500, "server_error", "Something went wrong", "The fault is ours, and it has been logged.")
