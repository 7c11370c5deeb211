from django import template
from django.utils.text import Truncator

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.discussions.markup import as_words
from flawboard_site.notifications.selectors import unread_count

EXCERPT = 240  # Characters.

register = template.Library()


@register.simple_tag(takes_context=True)
def unread_notifications(context: template.Context) -> int:
    """allauth's pages have no viewer."""
    return unread_count(context.get("viewer") or Viewer(context["user"]))


@register.filter
def excerpt(markdown: str) -> str:
    return Truncator(as_words(markdown[: 4 * EXCERPT])).chars(EXCERPT)
