from django import template
from django.utils.safestring import SafeString, mark_safe

from flawboard_site.discussions.markup import as_html

register = template.Library()


@register.filter
def post_markdown(body: str) -> SafeString:
    return mark_safe(as_html(body))
