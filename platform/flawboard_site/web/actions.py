"""An action is one function that serves an API route and, if it is given one, a form page.

    @action("POST", allow=organizer, gives=TeamSerializer)
    def exclude_team(scope: TeamScope, data: ReasonInput) -> Team:
        "Exclude a team."

Its annotations name its scope and its input, and its docstring is its title and help on the page and in the schema.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Input, InputSerializer, serializer_for
from flawboard_site.web.scopes import Scope

type Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
type Guard = Callable[[Any], None]  # It takes the scope, and raises if the viewer may not go on.


@dataclass(frozen=True)
class Action[Result]:
    run: Callable[..., Result]
    method: Method
    allow: Guard
    gives: type[OutputSerializer] | None
    many: bool
    media: str
    raw_body: bool
    status: int
    throttled: bool

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def title(self) -> str:
        return (inspect.getdoc(self.run) or "").partition("\n")[0].rstrip(".")

    @property
    def help(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").partition("\n")[2].split())

    @cached_property
    def scope_type(self) -> type[Scope]:
        scope_type: type[Scope] = inspect.get_annotations(self.run)["scope"]
        return scope_type

    @cached_property
    def takes(self) -> type[InputSerializer] | None:
        """It reads the body; for GET, or beside a raw body, the query."""
        input_type = inspect.get_annotations(self.run).get("data")
        return serializer_for(input_type) if input_type else None

    def perform(self, scope: Scope, data: Input | None) -> Result:
        return self.run(scope, data) if self.takes else self.run(scope)


def action[Result](
    method: Method,
    *,
    allow: Guard,
    gives: type[OutputSerializer] | None = None,
    many: bool = False,  # It returns a list, which is paged.
    media: str = "",  # It returns a response of its own, of this type.
    raw_body: bool = False,  # It reads the request's body itself.
    status: int = 200,
    throttled: bool = True,
) -> Callable[[Callable[..., Result]], Action[Result]]:
    return lambda run: Action(run, method, allow, gives, many, media, raw_body, status, throttled)
