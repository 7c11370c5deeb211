"""A serializer as an HTML form, and that form's answer as the data that the API would take."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.dateparse import parse_datetime
from rest_framework import serializers

from flawboard_eval.refusals import brief

LOCAL = "%Y-%m-%dT%H:%M"
WIDGETS: tuple[tuple[Any, str], ...] = (
    (serializers.BooleanField, "checkbox"),
    (serializers.ChoiceField, "select"),
    (serializers.DateTimeField, "datetime-local"),
    (serializers.FileField, "file"),
    (serializers.DictField, "pairs"),
    (serializers.ListField, "list"),
    (serializers.IntegerField | serializers.FloatField, "number"),
)


def _fields(serializer: serializers.Serializer[Any], prefix: str = "") -> Iterator[tuple[str, Any, str]]:
    for name, field in serializer.fields.items():
        if isinstance(field, serializers.Serializer):
            yield from _fields(field, f"{prefix}{name}.")
        else:
            usual = next((its for kind, its in WIDGETS if isinstance(field, kind)), "text")
            yield prefix + name, field, field.style.get("widget", usual)


def _at(values: Mapping[str, Any], name: str) -> Any:
    first, _, rest = name.partition(".")
    return _at(values.get(first) or {}, rest) if rest else values.get(first)


def _spelt(value: Any, widget: str) -> str:
    if value is None or value is False:
        return ""
    if widget == "datetime-local":
        return timezone.localtime(parse_datetime(str(value))).strftime(LOCAL)
    if widget == "pairs":
        return "\n".join(f"{key} = {inner}" for key, inner in value.items())
    return ", ".join(map(str, value)) if widget == "list" else str(value).replace("\r\n", "\n")


def _mark(spelt: str) -> str:
    return hashlib.sha256(spelt.encode()).hexdigest()[:16]


def _typed(posted: Mapping[str, Any], name: str, widget: str) -> str:
    typed: str = posted.get(name, "").replace("\r\n", "\n")
    return _spelt(bool(typed), widget) if widget == "checkbox" else typed


@dataclass(frozen=True)
class Edits:
    posted: dict[str, str]  # The form, with every untouched field brought up to date.
    changed: set[str]  # The serializer's own fields among those that were touched.
    clashes: dict[str, list[str]]


def edits(serializer: serializers.Serializer[Any], posted: Mapping[str, Any], present: Mapping[str, Any]) -> Edits:
    """What its user changed in an edit form. A tab that was left open must not undo what others have saved since."""
    found = Edits({}, set(), {})
    for name, _, widget in _fields(serializer):
        typed, now, was = _typed(posted, name, widget), _spelt(_at(present, name), widget), posted.get(f"{name}.was")
        untouched = was is None or _mark(typed) == was or typed == now
        found.posted[name] = now if untouched else typed
        if not untouched:
            found.changed.add(name.partition(".")[0])
            if _mark(now) != was:
                found.clashes[name] = [f"Meanwhile this was changed to “{brief(now)}”. Save again to replace that."]
    return found


def describe(
    serializer: serializers.Serializer[Any],
    initial: Mapping[str, Any],
    choices: Mapping[str, Mapping[Any, str]],
    posted: Mapping[str, Any] | None,
    errors: Mapping[str, list[str]],
) -> list[dict[str, Any]]:
    """What the template needs of each field. `choices` maps a name to its options; without any, it is left out.

    A form that is shown again keeps what was typed, except in fields whose style is `fresh`.
    """
    return [
        {
            "name": name,
            "label": field.label,
            "help": field.help_text,
            "section": field.style.get("section"),
            "widget": "select" if name in choices else widget,
            "required": field.required,
            "value": _spelt(_at(initial, name), widget)
            if posted is None or field.style.get("fresh")
            else posted.get(name, ""),
            "was": _mark(_spelt(_at(initial, name), widget)),
            "choices": [(str(key), label) for key, label in choices.get(name, getattr(field, "choices", {})).items()],
            "errors": [message for key, its in errors.items() if f"{key}.".startswith(f"{name}.") for message in its],
        }
        for name, field, widget in _fields(serializer)
        if choices.get(name, True)
    ]


def answer(serializer: serializers.Serializer[Any], posted: Mapping[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for name, field, widget in _fields(serializer):
        typed = "" if widget == "file" else _typed(posted, name, widget)
        value: Any = typed
        if widget == "checkbox":
            value = bool(typed)
        elif name not in posted:
            continue
        elif widget == "file" and posted[name]:
            value = posted[name]
        elif widget == "list":
            value = [item for item in map(str.strip, re.split(r"[,\n]", typed)) if item]
        elif widget == "pairs":
            pairs = (re.split(r"\s*[=:]\s*", pair.strip(), maxsplit=1) for pair in typed.splitlines() if pair.strip())
            value = {key: "".join(rest) for key, *rest in pairs}
        elif not typed and not getattr(field, "allow_blank", False):
            if not field.allow_null:
                continue
            value = None
        elif widget == "datetime-local":
            value = _instant(typed)
        first, _, rest = name.partition(".")
        (data.setdefault(first, {}) if rest else data)[rest or first] = value
    return data


def _instant(typed: str) -> str:
    try:
        return datetime.fromisoformat(typed).replace(tzinfo=timezone.get_current_timezone()).isoformat()
    except ValueError:
        return typed


def in_sections(fields: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A field that names a section begins one, which is folded away unless it holds a value or an error."""
    sections: list[dict[str, Any]] = [{"title": "", "fields": []}]
    for field in fields:
        if field["section"]:
            sections.append({"title": field["section"], "fields": []})
        sections[-1]["fields"].append(field)
    for section in sections:
        section["open"] = any(
            field["errors"] or (field["value"] and field["widget"] != "select") for field in section["fields"]
        )
    return [section for section in sections if section["fields"]]
