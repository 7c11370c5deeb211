"""Filters for the decision report. They need no settings, since the report is also made without a site."""

from collections.abc import Sequence

import msgspec
from django import template

from flawboard_eval.decisions import wording
from flawboard_eval.decisions.pictures import MissPicture, Pictures
from flawboard_eval.decisions.report import EntryFigures, Figure, Miss, WeakSpot

MOST_SPOTS = 4

register = template.Library()
register.filter("amount", wording.amount)
register.filter("percentage", wording.percentage)
register.filter("exact_percentage", wording.exact_percentage)


@register.filter
def amount_range(figure: Figure) -> str:
    return " to ".join(map(wording.amount, figure.interval))


@register.filter
def percentage_range(figure: Figure) -> str:
    return " to ".join(map(wording.percentage, figure.interval))


@register.filter
def worst(spots: Sequence[WeakSpot]) -> list[WeakSpot]:
    """All that are really worse, and otherwise the first few with any escape."""
    flagged = [spot for spot in spots if spot.more_escapes or spot.more_false_alarms]
    others = [spot for spot in spots if spot not in flagged and spot.escapes and spot.escapes.count]
    return flagged + others[: max(0, MOST_SPOTS - len(flagged))]


@register.filter
def picture_of(pictures: Pictures, miss: Miss) -> MissPicture | None:
    return pictures.get((miss.subset, miss.image))


@register.filter
def operating_points_json(entry: EntryFigures) -> str:
    return msgspec.json.encode(entry.operating_points).decode()


@register.simple_tag
def cost_bar(entry: EntryFigures, entries: Sequence[EntryFigures]) -> dict[str, str]:
    """Where its interval and its value lie, on a scale from 0 that all the entries share."""
    highest = max(other.cost.per_quantity.interval[1] for other in entries) or 1
    cost = entry.cost.per_quantity
    low, high = cost.interval
    return {
        name: f"{value / highest:.1%}" for name, value in (("low", low), ("width", high - low), ("value", cost.value))
    }
