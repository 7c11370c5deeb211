"""A serializer as an HTML form, and that form's answer as the data that the API would take.

A field's `style` may name its "widget", begin a "section", or be "fresh": never filled in with what was typed before.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.dateparse import parse_datetime
from rest_framework import serializers

from flawboard_eval.refusals import brief
from flawboard_site.web.fields import Field

type Serializer = serializers.Serializer[object]
type Posted = Mapping[str, str]  # What was typed, by the field's dotted name.
type Labels = Mapping[str, str]  # Values to choose from, each with its label.
type Choices = Mapping[str, Labels | DependentChoices]  # By the field's name.
type Errors = Mapping[str, list[str]]  # By the field's name. Those of the whole form are under "".

LOCAL_TIME = "%Y-%m-%dT%H:%M"
LISTS = ("list", "checkboxes")  # Each of the second's boxes is called `field:value`.
WIDGETS = (
    (serializers.BooleanField, "checkbox"),
    (serializers.ChoiceField, "select"),
    (serializers.DateTimeField, "datetime-local"),
    (serializers.FileField, "file"),
    (serializers.DictField, "pairs"),
    (serializers.ListField, "list"),
    (serializers.IntegerField, "number"),
    (serializers.FloatField, "number"),
)


@dataclass(frozen=True)
class DependentChoices:
    """Choices that follow an earlier field's. A script hides the groups that do not apply; without it all are shown."""

    field: str
    groups: Mapping[str, Labels]  # By that field's value.
    default_label: str  # Of the empty value, which suits every group.


@dataclass(frozen=True)
class Control:
    """One control of a form. The fields of a nested serializer have dotted names."""

    name: str
    field: Field
    widget: str

    def text_of(self, values: Mapping[str, object]) -> str:
        """Its value among those, as the form shows it."""
        value: object = values
        for key in self.name.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is None or value is False:
            return ""
        if self.widget == "datetime-local":
            return timezone.localtime(parse_datetime(str(value))).strftime(LOCAL_TIME)
        if self.widget == "pairs" and isinstance(value, Mapping):
            return "\n".join(f"{key} = {inner}" for key, inner in value.items())
        if self.widget in LISTS and isinstance(value, list | tuple):
            return ", ".join(map(str, value))
        return str(value).replace("\r\n", "\n")

    def typed_in(self, posted: Posted) -> str:
        if self.widget == "checkboxes":
            return ", ".join(name.partition(":")[2] for name in posted if name.startswith(f"{self.name}:"))
        typed = posted.get(self.name, "").replace("\r\n", "\n")
        return "True" if typed and self.widget == "checkbox" else typed


def _controls(serializer: Serializer, prefix: str = "") -> Iterator[Control]:
    for name, field in serializer.fields.items():
        if isinstance(field, serializers.Serializer):
            yield from _controls(field, f"{prefix}{name}.")
        else:
            usual = next((widget for kind, widget in WIDGETS if isinstance(field, kind)), "text")
            yield Control(prefix + name, field, field.style.get("widget", usual))


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Edits:
    posted: dict[str, str]  # The form, with every untouched field brought up to date.
    changed: set[str]  # The serializer's own fields among those that were touched.
    clashes: dict[str, list[str]]


def find_edits(serializer: Serializer, posted: Posted, present: Mapping[str, object]) -> Edits:
    """What its user changed in an edit form. A tab that was left open must not undo what others have saved since."""
    edits = Edits({}, set(), {})
    for control in _controls(serializer):
        typed = control.typed_in(posted)
        now = control.text_of(present)
        was = posted.get(f"{control.name}.was")
        if was is None or _fingerprint(typed) == was or typed == now:
            edits.posted[control.name] = now
            continue
        edits.posted[control.name] = typed
        edits.changed.add(control.name.partition(".")[0])
        if _fingerprint(now) != was:
            edits.clashes[control.name] = [f"Meanwhile this was changed to “{brief(now)}”. Save again to replace that."]
    return edits


@dataclass(frozen=True)
class OptionGroup:
    field: str  # The group applies while this field has `value`.
    value: str
    label: str
    applies: bool
    choices: list[tuple[str, str]]


@dataclass(frozen=True)
class BoundField:
    """What the template needs of one control."""

    name: str
    label: str
    help: str
    section: str
    widget: str
    required: bool
    value: str
    was: str  # The fingerprint of its saved value.
    choices: list[tuple[str, str]]
    groups: list[OptionGroup]  # Further choices.
    errors: list[str]

    @property
    def ticked(self) -> set[str]:
        return set(self.value.split(", "))


def bind(
    serializer: Serializer, initial: Mapping[str, object], choices: Choices, posted: Posted | None, errors: Errors
) -> list[BoundField]:
    """A form that is shown again keeps what was typed. A field whose `choices` are empty is left out."""
    fields: list[BoundField] = []
    for control in _controls(serializer):
        name, field = control.name, control.field
        if name in choices and not choices[name]:
            continue
        saved = control.text_of(initial)
        options = choices.get(name, getattr(field, "choices", {}))
        groups = []
        if isinstance(options, DependentChoices):
            groups = _option_groups(options, fields)
            options = {"": options.default_label}
        own_errors = [messages for key, messages in errors.items() if f"{key}.".startswith(f"{name}.")]
        bound = BoundField(
            name=name,
            label=str(field.label),
            help=str(field.help_text or ""),
            section=field.style.get("section", ""),
            widget="select" if name in choices and control.widget != "checkboxes" else control.widget,
            required=field.required,
            value=saved if posted is None or field.style.get("fresh") else control.typed_in(posted),
            was=_fingerprint(saved),
            choices=[(str(key), label) for key, label in options.items()],
            groups=groups,
            errors=[message for messages in own_errors for message in messages],
        )
        fields.append(bound)
    return fields


def _option_groups(choices: DependentChoices, earlier_fields: list[BoundField]) -> list[OptionGroup]:
    leader = next(field for field in earlier_fields if field.name == choices.field)
    return [
        OptionGroup(leader.name, value, label, value == leader.value, list(choices.groups[value].items()))
        for value, label in leader.choices
        if value in choices.groups
    ]


@dataclass(frozen=True)
class Section:
    title: str
    fields: list[BoundField]

    @property
    def open(self) -> bool:
        """It is folded away unless it holds a value or an error."""
        return any(field.errors or (field.value and field.widget != "select") for field in self.fields)


def in_sections(fields: list[BoundField]) -> list[Section]:
    sections = [Section("", [])]
    for field in fields:
        if field.section:
            sections.append(Section(field.section, []))
        sections[-1].fields.append(field)
    return [section for section in sections if section.fields]


def read_answer(serializer: Serializer, posted: Posted, files: Mapping[str, object]) -> dict[str, object]:
    """The data that a call of the API would have sent."""
    data: dict[str, object] = {}
    nested: dict[str, dict[str, object]] = {}
    for control in _controls(serializer):
        if control.name in files:
            data[control.name] = files[control.name]
        elif _is_answered(control, posted):
            parent, _, name = control.name.rpartition(".")
            target = nested.setdefault(parent, {}) if parent else data
            target[name] = _value_of(control, control.typed_in(posted))
    return data | nested


def _is_answered(control: Control, posted: Posted) -> bool:
    if control.widget in ("checkbox", "checkboxes"):  # A browser sends nothing for one that is off.
        return True
    if control.name not in posted:
        return False
    may_be_empty = control.widget in ("list", "pairs") or control.field.allow_null or _allows_blank(control)
    return may_be_empty or bool(posted[control.name])


def _allows_blank(control: Control) -> bool:
    return getattr(control.field, "allow_blank", False)


def _value_of(control: Control, typed: str) -> object:
    match control.widget:
        case "checkbox":
            return bool(typed)
        case "list" | "checkboxes":
            return [item.strip() for item in re.split(r"[,\n]", typed) if item.strip()]
        case "pairs":
            lines = [line.strip() for line in typed.splitlines() if line.strip()]
            pairs = [re.split(r"\s*[=:]\s*", line, maxsplit=1) for line in lines]
            return {key: "".join(rest) for key, *rest in pairs}
        case _ if not typed and not _allows_blank(control):
            return None
        case "datetime-local":
            return _with_zone(typed)
        case _:
            return typed


def _with_zone(typed: str) -> str:
    try:
        return datetime.fromisoformat(typed).replace(tzinfo=timezone.get_current_timezone()).isoformat()
    except ValueError:
        return typed
