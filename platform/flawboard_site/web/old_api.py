"""Routes as REST API views, with their OpenAPI schema."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.http import HttpResponseBase
from django.urls import URLPattern, path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from flawboard_site.web.api import Endpoint, Pages
from flawboard_site.web.errors import TooLarge
from flawboard_site.web.failures import Failure
from flawboard_site.web.routes import ROUTES, Route
from flawboard_site.web.scope import Scope

BODY_BYTES = 8 << 20  # Of a request that carries no file.


def _takes_file(route: Route) -> bool:
    return route.takes is not None and "file" in route.takes._declared_fields


def _handler(route: Route) -> Callable[..., HttpResponseBase]:
    in_query, has_file = route.method == "GET" or route.raw_body, _takes_file(route)

    def handle(self: APIView, request: Request, **names: Any) -> HttpResponseBase:
        scope = Scope(
            request, names, previewing=route.method == "GET" and request.query_params.get("preview") == "true"
        )
        route.allow(scope)
        if not has_file and not route.raw_body and int(request.headers.get("Content-Length") or 0) > BODY_BYTES:
            raise TooLarge(f"The request is past the limit of {BODY_BYTES:,} bytes. Send files as uploads.")
        values = {}
        if route.takes:
            given: Any = request.query_params if in_query else request.data
            # As a plain dict, so that a form which leaves a checkbox out does not clear it.
            serializer = route.takes(
                data=given.dict() if hasattr(given, "dict") else given, partial=route.method == "PATCH"
            )
            serializer.is_valid(raise_exception=True)
            values = dict(serializer.validated_data)
        result = route.perform(scope, values)
        if isinstance(result, HttpResponseBase):
            return result
        if route.gives is None:
            return Response(status=204)
        if route.many:
            pages = Pages()
            rows: Any = pages.paginate_queryset(result, request)
            return pages.get_paginated_response(route.gives(rows, many=True, context={"scope": scope}).data)
        return Response(route.gives(result, context={"scope": scope}).data, route.status)

    responses: dict[Any, Any] = {"4XX": Failure, 507: Failure}
    if route.media:
        content = OpenApiTypes.OBJECT if route.media.endswith(("json", "yaml")) else OpenApiTypes.BINARY
        responses |= {(status, route.media): content for status in (200, 206)} | {202: None}
    elif route.gives:
        responses[route.status] = route.gives(many=True) if route.many else route.gives
    else:
        responses[204] = None
    body: Any = {"multipart/form-data": route.takes} if has_file else {}
    body |= {"application/json": route.takes} if route.takes and not in_query else {}
    return extend_schema(
        operation_id=route.name,
        summary=route.title,
        description=route.help or route.title,
        tags=[route.run.__module__.split(".")[1]],
        parameters=[route.takes] if route.takes and in_query else [],
        request={"application/octet-stream": OpenApiTypes.BINARY} if route.raw_body else body or None,
        responses=responses,
    )(handle)


def patterns() -> list[URLPattern]:
    by_path: dict[str, list[Route]] = defaultdict(list)
    for route in ROUTES:
        by_path[route.path].append(route)
    found = []
    for address, routes in by_path.items():
        members: dict[str, Any] = {route.method.lower(): _handler(route) for route in routes}
        members["actions"] = routes
        if not all(route.throttled for route in routes):
            members["throttle_classes"] = []
        view: type[APIView] = type(routes[0].name, (Endpoint,), members)
        found.append(path(address, view.as_view(), name=routes[0].name))
    return found
