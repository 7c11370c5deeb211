"""A track's scoring options in the API, the forms and YAML. The fields are those that the installed tasks declare."""

from collections.abc import Callable

from rest_framework import serializers

from flawboard_eval.scoring.options import OptionField, OptionValue
from flawboard_eval.scoring.task import TASKS
from flawboard_site.web.fields import Field, Finite, StrictSerializer

MOST_ITEMS = 10_000
MOST_CHARACTERS = 1000


class OptionsSerializer(StrictSerializer):
    """Each task takes only its own options."""

    def get_fields(self) -> dict[str, Field]:
        fields = {option.name: _field_for(option) for option in TASKS.option_fields()}
        for first in list(fields.values())[:1]:
            first.style = {"section": "Scoring options"}
        return fields

    def validate(self, attrs: dict[str, OptionValue]) -> dict[str, OptionValue]:
        """A form sends every field, and a task refuses options that are not its own."""
        return {key: value for key, value in attrs.items() if value is not False and value not in ("", [])}


def _field_for(option: OptionField) -> Field:
    field = _scalar_field(option)
    if option.is_list:
        field = serializers.ListField(child=field, max_length=MOST_ITEMS)
    field.required = False
    field.label = option.label
    field.help_text = option.help
    return field


def _scalar_field(option: OptionField) -> Field:
    if option.scalar is bool:
        return serializers.BooleanField()
    if option.scalar is str:
        return serializers.CharField(max_length=MOST_CHARACTERS, allow_blank=not option.is_list)
    number: Callable[..., Field] = serializers.IntegerField if option.scalar is int else Finite
    return number(min_value=option.lowest, max_value=option.highest)
