from django.http import HttpResponse
from django.utils.http import content_disposition_header

BINARY = "application/octet-stream"


def attachment(content: bytes | str, name: str, content_type: str = BINARY) -> HttpResponse:
    return HttpResponse(content, content_type, headers={"Content-Disposition": content_disposition_header(True, name)})


def being_made() -> HttpResponse:
    """For a file that a worker has yet to make."""
    return HttpResponse(status=202, headers={"Retry-After": "2"})
