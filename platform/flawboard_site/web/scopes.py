"""A request, with the objects that its URL names."""

from collections.abc import Mapping
from typing import Self

from django.db.models import Manager, Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from flawboard_eval.refusals import brief
from flawboard_site.web.errors import Missing

type Context = Mapping[str, object]  # For a template.


class Scope:
    """Each subject adds a cached property for each of its objects, found among those that the viewer may see."""

    def __init__(self, request: HttpRequest, kwargs: Mapping[str, str | int], previewing: bool = False) -> None:
        self.request = request
        self.kwargs = kwargs  # The parts of the URL, as in Django's class-based views.
        self.previewing = previewing  # Whether an organizer has asked to see what a participant does.

    def get_or_404[Row: Model](self, kwarg: str, rows: QuerySet[Row] | Manager[Row], **lookup: object) -> Row:
        """The row that this part of the URL names."""
        try:
            return get_object_or_404(rows, **lookup)
        except Http404:
            raise Missing(f"There is no {kwarg} “{brief(self.kwargs[kwarg])}”, or none that you may see.") from None

    def look_up(self) -> object:
        """Find the URL's object, so that one which the viewer may not see is a 404 before anything else is said."""
        return None

    def page_context(self) -> Context:
        """What the header of every page in this scope needs."""
        return {}

    def reloaded(self) -> Self:
        return type(self)(self.request, self.kwargs, self.previewing)


def anyone(scope: Scope) -> None:
    """The guard that admits whoever may see what the URL names."""
    scope.look_up()
