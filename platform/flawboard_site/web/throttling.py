from typing import Any

from django.core.cache import caches
from django.utils.connection import ConnectionProxy
from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import UserRateThrottle


class Throttle(UserRateThrottle):
    cache: Any = ConnectionProxy(caches, "requests")

    def allow_request(self, request: Request, view: Any) -> bool:
        """While Redis is away nothing is counted, since a submission on deadline night matters more."""
        try:
            return super().allow_request(request, view)
        except RedisError:
            return True
