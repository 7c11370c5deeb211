from collections.abc import Callable
from functools import cache
from urllib.parse import unquote
from zoneinfo import ZoneInfo, available_timezones

from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

type Respond = Callable[[HttpRequest], HttpResponse]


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


def private_by_default(respond: Respond) -> Respond:
    """What a page holds depends on who asks, so no shared cache may keep it.

    A message, such as a new token, is shown once, so the browser may not keep that page for Back either. It does keep
    the others: a form that Back fetched anew would count as a new one.
    """

    def with_cache_control(request: HttpRequest) -> HttpResponse:
        has_message = request.COOKIES.get(CookieStorage.cookie_name)
        response = respond(request)
        response.headers.setdefault("Cache-Control", "no-store" if has_message else "private, no-cache")
        return response

    return with_cache_control
