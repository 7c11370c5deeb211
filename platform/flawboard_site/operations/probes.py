"""Load balancers and Prometheus call a web process by an address of its own, which the settings cannot list."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from flawboard_site.web.middleware import Respond


def by_any_address(respond: Respond) -> Respond:
    """The name that a probe gives is dropped, so it is neither checked nor used."""

    def without_host(request: HttpRequest) -> HttpResponse:
        if request.path_info in settings.PROBED_PATHS:
            request.META["HTTP_HOST"] = "localhost"
        return respond(request)

    return without_host
