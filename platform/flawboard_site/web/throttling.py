from typing import TYPE_CHECKING

from django.core.cache import caches
from django.utils.connection import ConnectionProxy
from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle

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
