"""Tags for the pages that show a dataset's images or downloads."""

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import access
from flawboard_site.datasets.models import Image, Split
from flawboard_site.web.errors import Denied

register = template.Library()


@register.simple_tag
def picture(split: Split, image: Image, layer: str) -> str:
    version = split.version
    return reverse("api:get_picture", args=[version.dataset.slug, version.number, split.name, image.position, layer])


@register.simple_tag
def frame_source(split: Split, image: Image, layer: str) -> SafeString:
    """The attribute that loads a layer in the viewer. Its script waits for that of a large image."""
    return format_html('{}="{}"', "data-awaited" if image.is_large else "href", picture(split, image, layer))


@register.simple_tag
def image_refusal(viewer: Viewer, split: Split) -> Denied | None:
    return access.image_refusal(viewer, split)
