"""Old and new values, as an audit log shows them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from django.db.models import Model


@dataclass(frozen=True)
class Change:
    field: str
    old: str  # Empty: it had no value.
    new: str

    @classmethod
    def of(cls, field: str, old: object, new: object) -> Self:
        return cls(field, as_text(old), as_text(new))


def as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case datetime():
            return value.astimezone(UTC).isoformat()
        case list() | tuple():
            return ", ".join(map(as_text, value))
        case dict():
            return json.dumps(value, default=str, ensure_ascii=False) if value else ""
        case _:
            return str(value)


def assign(row: Model, values: Mapping[str, object]) -> list[Change]:
    """Set those fields of a row, without saving it, and say which of them changed."""
    changes = []
    for field, new in values.items():
        old = getattr(row, field)
        if old != new:
            changes.append(Change.of(field, old, new))
            setattr(row, field, new)
    return changes
