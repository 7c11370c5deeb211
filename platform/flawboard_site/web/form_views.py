"""An action's form page."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.views import View

from flawboard_eval.refusals import Refused
from flawboard_site.web import forms
from flawboard_site.web.actions import Action
from flawboard_site.web.errors import LoginNeeded, TermsNeeded
from flawboard_site.web.failures import flattened, refused_page
from flawboard_site.web.forms import Choices, Errors, Posted
from flawboard_site.web.inputs import Input, InputSerializer
from flawboard_site.web.middleware import zone_named
from flawboard_site.web.scopes import Context, Scope
from flawboard_site.web.views import next_address, page_scope, render_page

__all__ = ["ActionFormView", "Choices"]


class ActionFormView[S: Scope, Result](View, ABC):
    """Like Django's FormView, but the fields are those of the action's input, and a valid form performs the action."""

    action: Action[Result]
    scope: S
    template_name = "form.html"
    button = "Save"
    http_method_names = ["get", "head", "post"]

    @abstractmethod
    def get_success_url(self, result: Result) -> str:
        """Where to go once the action is done."""

    def get_success_message(self, result: Result) -> str:
        return ""

    def get_serializer_class(self) -> type[InputSerializer] | None:
        """For a form whose fields depend on what its URL names."""
        return self.action.takes

    def get_initial(self) -> Mapping[str, object]:
        return {}

    def get_choices(self) -> Choices:
        """A field that is named here becomes a list to choose from. With no choices, it is left out."""
        return {}

    def get_preface(self) -> str:
        """Markdown to read first, such as rules."""
        return ""

    def get_context_data(self) -> Context:
        return {}

    def dispatch(self, request: HttpRequest, *args: object, **kwargs: str | int) -> HttpResponseBase:
        self.scope = cast(S, page_scope(self.action.scope_type, request, kwargs))
        try:
            self.action.allow(self.scope)
            return super().dispatch(request)
        except Refused as error:
            return refused_page(request, error)

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return self.render_form(None, {}, 200)

    def post(self, request: HttpRequest) -> HttpResponseBase:
        # Its times were shown and typed in that zone, whichever the browser has chosen since.
        with timezone.override(zone_named(request.POST.get("zone", ""))):
            return self.validate({name: request.POST.getlist(name)[-1] for name in request.POST})

    def validate(self, posted: Posted) -> HttpResponseBase:
        takes = self.get_serializer_class()
        if takes is None:
            return self.perform(posted, None)
        editing = self.action.method == "PATCH"
        if editing:
            edits = forms.find_edits(takes(), posted, self.get_initial())
            posted = edits.posted
            if edits.clashes:
                return self.render_form(posted, edits.clashes, 409)
        values = forms.read_answer(takes(), posted, self.request.FILES.dict())
        if editing:
            values = {name: value for name, value in values.items() if name in edits.changed}
        serializer = takes(data=values, partial=editing)
        if not serializer.is_valid():
            return self.render_form(posted, flattened(serializer.errors), 400)
        return self.perform(posted, serializer.validated_data)

    def perform(self, posted: Posted, data: Input | None) -> HttpResponseBase:
        try:
            result = self.action.perform(self.scope, data)
        except LoginNeeded, TermsNeeded:
            raise
        except Refused as error:
            return self.render_refusal(posted, error)
        if message := self.get_success_message(result):
            messages.success(self.request, message)
        return redirect(next_address(self.request) or self.get_success_url(result))

    def render_refusal(self, posted: Posted, error: Refused) -> HttpResponseBase:
        self.scope = self.scope.reloaded()  # The rows in hand may hold what was refused.
        return self.render_form(posted, {"": [str(error)]}, getattr(error, "status", 400))

    def render_form(self, posted: Posted | None, errors: Errors, status: int) -> HttpResponseBase:
        takes = self.get_serializer_class()
        fields = forms.bind(takes(), self.get_initial(), self.get_choices(), posted, errors) if takes else []
        context = {
            "form_action": self.action,
            "button": self.button,
            "zone": str(timezone.get_current_timezone()),  # Django's name for a fixed offset is not the zone's key.
            "fields": fields,
            "any_shown": any(field.widget != "hidden" for field in fields),
            "sections": forms.in_sections(fields),
            "faults": errors.get("", []),
            "preface": self.get_preface(),
        }
        return render_page(self.scope, self.template_name, {**context, **self.get_context_data()}, status)
