"""Noting from which network addresses people join and submit, as keyed hashes and for a limited time."""

import ipaddress
from contextvars import ContextVar
from datetime import datetime, timedelta

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from flawboard_site.challenges.models import Registration
from flawboard_site.integrity.models import Sighting
from flawboard_site.submissions.models import Submission
from flawboard_site.web.middleware import Respond

HOUSEHOLD_BITS = 64  # An IPv6 machine changes the rest of its address as it likes.

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


def remember_request(respond: Respond) -> Respond:
    """A middleware. Services know no request, and the handlers of their events need its address."""

    def remembering(request: HttpRequest) -> HttpResponse:
        with _request.set(request):
            return respond(request)

    return remembering


def network_of(request: HttpRequest) -> str:
    """By the rule of the login limits, which believes only the site's own proxies. Empty if it tells nothing."""
    try:
        address = ipaddress.ip_address(get_adapter().get_client_ip(request))
    except PermissionDenied, ImproperlyConfigured:  # It is no address, or the request went round a proxy.
        return ""
    if isinstance(address, ipaddress.IPv6Address):
        address = address.ipv4_mapped or address
    if address.is_loopback:
        return ""
    return str(address if address.version == 4 else ipaddress.IPv6Network((int(address), HOUSEHOLD_BITS), strict=False))


def _note(challenge_id: int, user_id: int | None) -> None:
    request = _request.get()
    if request is None or not settings.ADDRESS_DAYS or user_id is None or request.user.pk != user_id:
        return
    network = network_of(request)
    registration = network and Registration.objects.filter(challenge=challenge_id, user=user_id).first()
    if registration:
        # Each challenge has a key of its own, so that nobody can be followed from one to another.
        digest = salted_hmac(f"flawboard.address.{challenge_id}", network, algorithm="sha256").hexdigest()
        Sighting.objects.bulk_create(
            [Sighting(registration=registration, digest=digest, seen_at=timezone.now())],
            update_conflicts=True,
            update_fields=["seen_at"],
            unique_fields=["registration", "digest"],
        )


def note_joining(registration: Registration) -> None:
    _note(registration.challenge_id, registration.user_id)


def note_submitting(submission: Submission) -> None:
    _note(submission.team.challenge_id, submission.author_id)


def kept_since() -> datetime:
    return timezone.now() - timedelta(days=settings.ADDRESS_DAYS)


def forget_old() -> None:
    Sighting.objects.filter(seen_at__lt=kept_since()).delete()
