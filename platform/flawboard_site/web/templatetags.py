"""Filters and tags for every template."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlencode, urlsplit

import nh3
from django import template
from django.conf import settings
from django.http import QueryDict
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from flawboard_eval.datasets.import_options import import_options

ANYWHERE_ON_EARTH = "Etc/GMT+12"  # These names have their signs reversed.

register = template.Library()
_markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@register.filter
def figure(value: object) -> object:
    """Four decimals for a score, grouped digits for a count, and a dash for what is undefined."""
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else value


@register.filter
def span(ends: list[float] | None) -> str:
    if ends and ends[0] == ends[1]:  # Every resample agrees, which does not make the value certain.
        return "too few for an interval"
    return f"{ends[0]:.4f} to {ends[1]:.4f}" if ends else ""


@register.filter
def paired_span(ends: list[float] | None) -> str:
    """The interval of a difference."""
    if ends and ends[0] == ends[1]:
        return "the same in every resample"
    return span(ends) or "too few images to tell"


@register.filter
def significant(value: float | None, digits: int = 3) -> str:
    """A prediction's score, which may be on any scale."""
    return "–" if value is None else f"{value:.{digits}g}"


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


@register.filter
def at[Key, Value](mapping: Mapping[Key, Value] | None, key: Key) -> Value | None:
    return mapping.get(key) if mapping else None


@register.filter
def is_text(value: object) -> bool:
    return isinstance(value, str)


@register.filter
def markdown(text: str) -> SafeString:
    return mark_safe(nh3.clean(_markdown.render(text)))


@register.filter
def without_flags(message: str) -> str:
    """The importer also serves the command line, so its refusals name flags. A page names their fields instead."""
    for option in import_options():
        field = f"import option “{option.name.replace('_', ' ').capitalize()}”"
        message = re.sub(rf"(?m)^{option.flag}(?![\w-])", f"The {field}", message)
        message = re.sub(rf"(?<= ){option.flag}(?![\w-])", f"the {field}", message)
    return message


@register.filter
def when(instant: datetime | None) -> SafeString:
    if instant is None:
        return mark_safe("")
    local = timezone.localtime(instant)
    zone = "AoE" if str(local.tzinfo) == ANYWHERE_ON_EARTH else local.tzname()
    return format_html(
        '<time datetime="{}">{} {}</time>', instant.isoformat(), f"{local.day} {local:%b %Y, %H:%M}", zone
    )


@register.filter
def ring(coordinates: list[float]) -> str:
    return " ".join(f"{value:.1f}" for value in coordinates)


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value)


@register.simple_tag
def on(name: str, subject: Any, *more: str | int) -> str:
    """The URL of that name under a track, a version or a split."""
    if hasattr(subject, "challenge"):
        return reverse(name, args=[subject.challenge.slug, subject.slug, *more])
    if hasattr(subject, "dataset"):
        return reverse(name, args=[subject.dataset.slug, subject.number, *more])
    return on(name, subject.version, subject.name, *more)


@register.simple_tag(takes_context=True)
def tab(context: template.Context, address: str, label: str, *also: str, keep: str = "") -> SafeString:
    """A link that knows whether it leads to this page, or to one named in `also`. `keep` is query to take along."""
    request = context["request"]
    here = request.path == address or request.resolver_match.url_name in also
    if kept := {name: request.GET[name] for name in keep.split() if request.GET.get(name)}:
        address += f"?{urlencode(kept)}"
    return format_html('<a href="{}"{}>{}</a>', address, mark_safe(' aria-current="page"' if here else ""), label)


@register.simple_tag(takes_context=True)
def post_address(context: template.Context, address: str = "") -> str:
    """The `action` of a form that is sent to its own page.

    A browser forgets a page to whose very address it has posted. Back would then fetch a new form, and sent_forms.py
    could not know it for a repeat. So the address differs by a parameter that means nothing.
    """
    target = urlsplit(address or context["request"].get_full_path())
    query = QueryDict(target.query, mutable=True)
    query["sent"] = "2" if context["request"].GET.get("sent") == "1" else "1"
    return target._replace(query=query.urlencode()).geturl()


@register.filter
def pairs[Value](mapping: Mapping[str, Value]) -> Iterable[tuple[str, Value]]:
    """`mapping.items` in a template would find a key called "items" first."""
    return mapping.items()


@register.filter
def nth[Item](items: Sequence[Item], index: int) -> Item:
    return items[index]


@register.filter
def score(figures: Any) -> float | None:
    return figures.score if figures else None


@register.filter
def rectangle(box: list[float]) -> SafeString:
    return mark_safe('x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"'.format(*box))


@register.filter
def zone_name(zone: str) -> str:
    return "Anywhere on Earth" if zone == ANYWHERE_ON_EARTH else zone


@register.simple_tag
def mail_is_set_up() -> bool:
    return bool(settings.MAIL_IS_SET_UP)


@register.simple_tag(takes_context=True)
def return_query(context: template.Context) -> str:
    """Where a login or a sign-up leads back to: this page, or from one of allauth's, the page that led there."""
    request = context["request"]
    address = request.get_full_path() if "viewer" in context else request.GET.get("next")
    return f"?{urlencode({'next': address})}" if address else ""


@register.simple_tag
def signup_is_open() -> bool:
    return bool(settings.SIGNUP_OPEN)
