from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from django.core.cache import caches
from django.http import HttpRequest
from django.utils import timezone
from django.utils.connection import ConnectionProxy
from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle, UserRateThrottle

from flawboard_site.web.agreements import digest_of
from flawboard_site.web.errors import Denied

if TYPE_CHECKING:  # Importing it loads the throttle classes.
    from rest_framework.views import APIView


class Throttle(UserRateThrottle):
    cache = ConnectionProxy(caches, "requests")  # type: ignore[assignment]

    def allow_request(self, request: Request, view: APIView) -> bool:
        """While Redis is away nothing is counted, since a submission on deadline night matters more."""
        try:
            return super().allow_request(request, view)
        except RedisError:
            return True


class RateLimited(Denied):
    status, code = 429, "throttled"


class AttemptCounter(SimpleRateThrottle):
    """It counts in the default cache, which all web processes share."""

    def __init__(self, name: str, rate: str, per_user: bool) -> None:
        self.scope = name
        self.rate = rate
        self.per_user = per_user
        super().__init__()

    def get_cache_key(self, request: Request, view: APIView) -> str:
        sender = f"user:{request.user.pk}" if self.per_user else digest_of(self.get_ident(request))
        return f"attempts:{self.scope}:{sender}"


@dataclass(frozen=True)
class RateLimit:
    """For a page or a route that somebody could try over and over."""

    name: str
    rate: str  # Such as "60/hour".
    per_user: bool = False  # Or else for each address.

    def consume(self, request: HttpRequest) -> None:
        counter = AttemptCounter(self.name, self.rate, self.per_user)
        if not counter.allow_request(request, None):  # type: ignore[arg-type]  # It needs nothing that DRF adds.
            until = timezone.now() + timedelta(seconds=counter.wait() or 1)
            raise RateLimited("There have been too many attempts. Wait a few minutes, and try again.", until)
