import logging
from functools import lru_cache

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from flawboard_eval import __version__, versions
from flawboard_site.web.middleware import Respond

WARNING_HEADER = "Flawboard-Warning"

log = logging.getLogger(__name__)


def compare_versions(respond: Respond) -> Respond:
    """Every answer of the API names the site's version. A client that does not fit is warned, and still served."""

    def with_version(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if not request.path_info.startswith("/api/"):
            return response
        response[versions.SITE_HEADER] = __version__
        client = _client_version(request)
        if client and not versions.fit(client, __version__):
            cure = f"The site's own client is at {reverse('client_wheel')}"
            response[WARNING_HEADER] = f"{versions.misfit_warning(client, __version__)} {cure}"
            _log_once(client)
        return response

    return with_version


def _client_version(request: HttpRequest) -> str | None:
    before, _, version = request.headers.get("User-Agent", "").partition(versions.CLIENT_PRODUCT)
    return version if not before and versions.VERSION.fullmatch(version) else None


@lru_cache(maxsize=64)
def _log_once(client: str) -> None:
    log.warning("A client of Flawboard %s is in use, which does not fit this site's %s.", client, __version__)
