"""Serializer parts that the routes share."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypedDict, Unpack

from django.utils.dateparse import parse_datetime
from rest_framework import serializers

from flawboard_eval.refusals import brief, some

OutputSerializer = serializers.Serializer[object]
type Field = serializers.Field[Any, Any, Any, Any]


class FieldOptions(TypedDict, total=False):
    """Those that every serializer field takes."""

    label: str
    style: dict[str, Any]  # For forms; see forms.py.
    allow_null: bool
    required: bool  # In an input, the dataclass's default decides this.
    source: str


class OutputOptions(FieldOptions, total=False):
    help_text: str


class StrictSerializer(serializers.Serializer[object]):
    """A misspelt field is refused. Dropping it would leave a quota or a deadline unset without a word."""

    def to_internal_value(self, data: object) -> object:
        if isinstance(data, Mapping) and (unknown := [key for key in data if key not in self.fields]):
            message = f"There is no such field. The fields are: {some(self.fields, 40)}."
            raise serializers.ValidationError({brief(key, 50): [message] for key in unknown[:5]})
        return super().to_internal_value(data)


class Instant(serializers.DateTimeField):
    """A time with its offset from UTC, or with `AoE` for Anywhere on Earth."""

    def to_internal_value(self, value: object) -> datetime:
        try:
            when = parse_datetime(re.sub(r"\s*(?i:UTC)$", "Z", re.sub(r"\s*(?i:AoE)$", "-12:00", str(value).strip())))
        except ValueError:
            when = None
        if when is None or when.tzinfo is None or not 1970 < when.year < 9000:
            raise serializers.ValidationError(
                "Give a time with its zone, such as 2030-06-01T12:00Z or 2030-06-01 23:59 AoE."
            )
        return when.astimezone(UTC)


class Choice(serializers.ChoiceField):
    """In any letter case. A refusal lists the choices."""

    def to_internal_value(self, data: object) -> str:
        if data == "" and self.allow_blank:
            return ""
        for choice in self.choices:
            if str(choice).casefold() == str(data).strip().casefold():
                return str(choice)
        choices = some(filter(None, self.choices), 40)
        raise serializers.ValidationError(f"“{brief(data, 50)}” is not one of: {choices}.", "invalid_choice")


class Finite(serializers.FloatField):
    def to_internal_value(self, data: float | str) -> float:
        if not math.isfinite(value := super().to_internal_value(data)):
            self.fail("invalid")
        return value


class VisibleText(serializers.CharField):
    """A line that others read. Unseen characters would let two names look alike, or reorder the text beside them."""

    JOINERS = "\u200c\u200d"  # They stay, since some scripts and emoji need them.

    def run_validation(self, data: object = serializers.empty) -> str:
        typed: str = super().run_validation(data)
        kept = "".join(letter for letter in typed if letter.isprintable() or letter.isspace() or letter in self.JOINERS)
        visible = " ".join(kept.split()).strip(f" {self.JOINERS}")
        if typed and not visible:
            raise serializers.ValidationError("Give a text that can be seen.")
        return visible


def visible_line(
    most: int = 200, help_text: str | None = None, *, allow_blank: bool = True, **options: Unpack[FieldOptions]
) -> VisibleText:
    """For names and titles. What names a thing that exists already, such as a folder, is a `line` and stays exact."""
    return VisibleText(max_length=most, help_text=help_text, allow_blank=allow_blank, **options)


def line(
    most: int = 200, help_text: str | None = None, *, allow_blank: bool = True, **options: Unpack[FieldOptions]
) -> serializers.CharField:
    return serializers.CharField(max_length=most, help_text=help_text, allow_blank=allow_blank, **options)


def text(help_text: str | None = None, **options: Unpack[FieldOptions]) -> serializers.CharField:
    options["style"] = {"widget": "textarea"}
    return line(100_000, help_text, **options)


def link(help_text: str | None = None, **options: Unpack[FieldOptions]) -> serializers.RegexField:
    """Only web addresses, since it becomes a link on a page."""
    messages = {"invalid": "Give an address that begins with http:// or https://."}
    return serializers.RegexField(
        r"^(https?://\S+)?$",
        max_length=500,
        allow_blank=True,
        help_text=help_text,
        error_messages=messages,
        validators=[_require_printable],
        **options,
    )


def _require_printable(address: str) -> None:
    if not address.isprintable():
        raise serializers.ValidationError("The address holds a character that cannot be seen. Type it again.")


def slug(help_text: str = "Its name in addresses and commands. It cannot be changed later.") -> serializers.SlugField:
    return serializers.SlugField(max_length=50, help_text=help_text)


def digest(of: str) -> serializers.CharField:
    """Says which wording of a text its reader saw."""
    help_text = f"The `{of}_digest` of the text that you read. If the text has changed since, nothing is accepted."
    return line(64, help_text, style={"widget": "hidden", "fresh": True})


def flag(help_text: str | None = None, **options: Unpack[FieldOptions]) -> serializers.BooleanField:
    return serializers.BooleanField(help_text=help_text, **options)


def count(
    help_text: str | None = None, least: int = 0, most: int = 1_000_000, **options: Unpack[FieldOptions]
) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=least, max_value=most, help_text=help_text, **options)


def names(help_text: str | None = None, **options: Unpack[FieldOptions]) -> serializers.ListField:
    child = serializers.CharField(max_length=1000)
    return serializers.ListField(child=child, max_length=10_000, help_text=help_text, **options)


class Pairs(serializers.DictField):
    """Names and values. In a multipart request they come as JSON text."""

    def to_internal_value(self, data: object) -> dict[str, object]:
        pairs: Any = serializers.JSONField(binary=True).run_validation(data) if isinstance(data, str) else data
        if isinstance(pairs, dict):
            for key in pairs:
                serializers.CharField(max_length=1000).run_validation(key)
        return super().to_internal_value(pairs)


class VisiblePairs(Pairs):
    """Pairs that others read."""

    child = visible_line(allow_blank=False)

    def to_internal_value(self, data: object) -> dict[str, object]:
        name_field = visible_line(1000, allow_blank=False)
        return {name_field.run_validation(name): value for name, value in super().to_internal_value(data).items()}


def figures(**options: Unpack[OutputOptions]) -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField(allow_null=True), **options)


def records(**options: Unpack[OutputOptions]) -> serializers.ListField:
    return serializers.ListField(child=serializers.DictField(), **options)


def interval(**options: Unpack[OutputOptions]) -> serializers.ListField:
    options["allow_null"] = True
    return serializers.ListField(child=serializers.FloatField(), **options)


class Usernames(serializers.ListField):
    child = serializers.CharField()

    def to_representation(self, data: Any) -> list[str]:
        return sorted(user.username for user in data.all())
