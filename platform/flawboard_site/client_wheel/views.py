from pathlib import PurePath

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from flawboard_site.client_wheel.building import client_wheel
from flawboard_site.web.responses import attachment


@require_safe
def download_wheel(request: HttpRequest) -> HttpResponse:
    """For anyone, since pip does not log in. It holds the project's code, and nothing of this site."""
    return attachment(client_wheel(), PurePath(request.path).name)
