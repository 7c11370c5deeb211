from collections.abc import Callable
from functools import cache
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

Respond = Callable[[HttpRequest], HttpResponse]

# Style attributes carry bar lengths and chart colours. No script runs but our own files.
POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src-attr 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
)


@cache
def zones() -> frozenset[str]:
    return frozenset(available_timezones())


def zone_named(name: str) -> ZoneInfo:
    return ZoneInfo(name if name in zones() else "UTC")


def viewer_zone(respond: Respond) -> Respond:
    """Pages show times in the zone that the browser or its user chose. The API always gives UTC."""

    def in_zone(request: HttpRequest) -> HttpResponse:
        name = "UTC" if request.path.startswith("/api/") else unquote(request.COOKIES.get("zone", "UTC"))
        with timezone.override(zone_named(name)):
            return respond(request)

    return in_zone


def content_policy(respond: Respond) -> Respond:
    def with_policy(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "private, no-cache")  # What a page holds depends on who asks.
        return response

    return with_policy
