"""An action's input is a frozen dataclass. Each field is annotated with the serializer field that validates it:

    @dataclass(frozen=True, kw_only=True)
    class GrantInput:
        phase: Annotated[str, fields.line(101, allow_blank=False)]
        count: Annotated[int, fields.count(least=1)] = 1

A field without a default is required. Where leaving a field out means "no change", its default is UNSET. A rule about
several fields raises a ValidationError from `__post_init__`.
"""

import dataclasses
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, get_type_hints

from msgspec import UNSET, UnsetType

from flawboard_site.web.fields import Field, StrictSerializer

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

__all__ = ["UNSET", "Maybe", "Query", "given", "parse", "serializer_for"]

type Maybe[Value] = Value | UnsetType
type Input = DataclassInstance


class Query:
    """The base of an input that is a URL's query, where other parameters such as `page` stand beside its own."""


class InputSerializer(StrictSerializer):
    """Its `validated_data` is an instance of `input_type`."""

    input_type: type[Input]

    def get_fields(self) -> dict[str, Field]:
        fields = super().get_fields()
        for field in dataclasses.fields(self.input_type):
            fields[field.name].required = field.default is field.default_factory is dataclasses.MISSING
        return fields

    def to_internal_value(self, data: object) -> object:
        if issubclass(self.input_type, Query) and isinstance(data, Mapping):
            data = {name: value for name, value in data.items() if name in self.fields}
        if isinstance(data, Mapping):
            data = {name: None if value == "" and self._is_cleared(name) else value for name, value in data.items()}
        return super().to_internal_value(data)

    def _is_cleared(self, name: str) -> bool:
        """Whether an empty value means null there, as it does for a number or a time."""
        field = self.fields.get(name)
        return field is not None and field.allow_null and not getattr(field, "allow_blank", False)

    def validate(self, attrs: Mapping[str, object]) -> Input:
        return self.input_type(**attrs)


@cache
def serializer_for(input_type: type[Input]) -> type[InputSerializer]:
    hints = get_type_hints(input_type, include_extras=True)
    fields = {field.name: hints[field.name].__metadata__[0] for field in dataclasses.fields(input_type)}
    serializer = type(f"{input_type.__name__}Serializer", (InputSerializer,), {"input_type": input_type})
    serializer._declared_fields = fields  # type: ignore[attr-defined]  # In the dataclass's order.
    return serializer


def parse[Data: Input](input_type: type[Data], values: object) -> Data:
    """Validate what did not come as a request's body, such as a query or a part of a YAML file."""
    serializer = serializer_for(input_type)(data=values)
    serializer.is_valid(raise_exception=True)
    data: Data = serializer.validated_data
    return data


def given(data: Input) -> dict[str, object]:
    """The fields that are not UNSET."""
    values = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    return {name: value for name, value in values.items() if value is not UNSET}
