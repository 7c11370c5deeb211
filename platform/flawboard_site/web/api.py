"""Actions as REST API views, with their OpenAPI schema."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpResponseBase, QueryDict
from django.utils.module_loading import import_string
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import FormParser, JSONParser, MultiPartParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from flawboard_site.web.actions import Action
from flawboard_site.web.errors import TooLarge
from flawboard_site.web.failures import Failure
from flawboard_site.web.inputs import Input
from flawboard_site.web.scopes import Scope

BODY_BYTES = 8 << 20  # Of a request that carries no file.

type View = Callable[..., HttpResponseBase]


class Pages(PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 500


class Endpoint(APIView):
    actions: tuple[Action[object], ...] = ()
    pagination_class = Pages
    parser_classes = [JSONParser, FormParser, MultiPartParser]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[JSONRenderer, str]:
        """Some routes send files, and every route's errors are JSON, so no Accept header is refused."""
        return JSONRenderer(), JSONRenderer.media_type


def api_view(*actions: Action[object]) -> View:
    """The view for one address, with an action for each of its methods."""
    members: dict[str, object] = {action.method.lower(): _handler(action) for action in actions}
    if not all(action.throttled for action in actions):
        members["throttle_classes"] = []
    view: type[Endpoint] = type(actions[0].name, (Endpoint,), {"actions": actions, **members})
    return view.as_view()


def _handler(action: Action[object]) -> View:
    def handle(self: Endpoint, request: Request, **kwargs: str | int) -> HttpResponseBase:
        previewing = action.method == "GET" and request.query_params.get("preview") == "true"
        scope = action.scope_type(request, kwargs, previewing)
        with import_string(settings.API_GATE)(scope, action):
            action.allow(scope)
            result = action.perform(scope, _read_input(action, request))
        return _respond(action, scope, request, result)

    return extend_schema(
        operation_id=action.name,
        summary=action.title,
        description=action.help or action.title,
        tags=[action.run.__module__.split(".")[1]],
        parameters=[action.takes] if action.takes and _reads_query(action) else [],
        request=_request_schema(action),
        responses=_response_schemas(action),
    )(handle)


def _reads_query(action: Action[object]) -> bool:
    return action.method == "GET" or action.raw_body


def _takes_file(action: Action[object]) -> bool:
    return action.takes is not None and "file" in action.takes._declared_fields


def _read_input(action: Action[object], request: Request) -> Input | None:
    body_bytes = int(request.headers.get("Content-Length") or 0)
    if body_bytes > BODY_BYTES and not _takes_file(action) and not action.raw_body:
        raise TooLarge(f"The request is past the limit of {BODY_BYTES:,} bytes. Send files as uploads.")
    if action.takes is None:
        return None
    sent: object = request.query_params if _reads_query(action) else request.data
    if isinstance(sent, QueryDict):  # As a plain dict, so that a form which leaves a checkbox out does not clear it.
        sent = sent.dict()
    serializer = action.takes(data=sent, partial=action.method == "PATCH")
    serializer.is_valid(raise_exception=True)
    data: Input = serializer.validated_data
    return data


def _respond(action: Action[object], scope: Scope, request: Request, result: Any) -> HttpResponseBase:
    if isinstance(result, HttpResponseBase):
        return result
    if action.gives is None:
        return Response(status=204)
    if not action.many:
        return Response(action.gives(result, context={"scope": scope}).data, action.status)
    pages = Pages()
    rows: list[object] | None = pages.paginate_queryset(result, request)
    return pages.get_paginated_response(action.gives(rows, many=True, context={"scope": scope}).data)


def _request_schema(action: Action[object]) -> dict[str, object] | None:
    if action.raw_body:
        return {"application/octet-stream": OpenApiTypes.BINARY}
    if action.takes is None or _reads_query(action):
        return None
    media_types = ["multipart/form-data", "application/json"] if _takes_file(action) else ["application/json"]
    return dict.fromkeys(media_types, action.takes)


def _response_schemas(action: Action[object]) -> dict[object, object]:
    failures: dict[object, object] = {"4XX": Failure, 507: Failure}
    if action.media:
        content = OpenApiTypes.OBJECT if action.media.endswith(("json", "yaml")) else OpenApiTypes.BINARY
        return {**failures, (200, action.media): content, (206, action.media): content, 202: None}
    if action.gives is None:
        return {**failures, 204: None}
    return {**failures, action.status: action.gives(many=True) if action.many else action.gives}
