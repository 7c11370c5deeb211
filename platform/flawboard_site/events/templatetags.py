"""Filters that make an event's changes easy to read."""

import re
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from typing import Literal

from django import template

LONGEST_COMPARED_BY_WORD = 20_000  # Characters. Longer texts are compared line by line, which is much faster.

register = template.Library()


@dataclass(frozen=True)
class Passage:
    fate: Literal["kept", "removed", "added"]
    text: str


@register.filter
def field_label(name: str) -> str:
    """`options.iou_thresholds` becomes "Options: iou thresholds". A key in brackets is someone's text, and stays."""
    field, _, key = name.partition("[")
    words = field.replace("_", " ").replace(".", ": ", 1)
    label = words[:1].upper() + words[1:]
    return f"{label}: {key.removesuffix(']')}" if key else label


@register.filter
def logged_time(value: str, field: str) -> datetime | None:
    """The time that a field such as `closes_at` holds, so that the page can show it in its reader's zone."""
    try:
        return datetime.fromisoformat(value) if field.endswith("_at") else None
    except ValueError:
        return None


@register.filter
def is_long(text: str) -> bool:
    return len(text) > 100 or "\n" in text


@register.filter
def compared_with(old: str, new: str) -> list[Passage]:
    """Both texts as one, with what was removed and added marked."""
    by_word = max(len(old), len(new)) <= LONGEST_COMPARED_BY_WORD
    piece = re.compile(r"\s*\S+|\s+" if by_word else r"[^\n]*\n|[^\n]+")
    old_pieces = piece.findall(old)
    new_pieces = piece.findall(new)
    passages = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(a=old_pieces, b=new_pieces).get_opcodes():
        old_text = "".join(old_pieces[old_start:old_end])
        new_text = "".join(new_pieces[new_start:new_end])
        if change == "equal":
            passages.append(Passage("kept", old_text))
        else:
            passages += [Passage("removed", old_text), Passage("added", new_text)]
    return [passage for passage in passages if passage.text]
