from django import template

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.notifications.selectors import unread_count

register = template.Library()


@register.simple_tag(takes_context=True)
def unread_notifications(context: template.Context) -> int:
    """allauth's pages have no viewer."""
    return unread_count(context.get("viewer") or Viewer(context["user"]))
