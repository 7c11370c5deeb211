"""Every page, form and API action of the site, found by walking its URLs."""

from dataclasses import dataclass

from allauth import urls as allauth_urls
from django.urls import URLPattern, reverse

from flawboard_site import urls


@dataclass(frozen=True)
class Address:
    name: str  # The action's, or else the page's.
    method: str
    pattern: URLPattern
    in_api: bool = False
    action: object = None

    def path(self, values):
        kwargs = {key: values[key] for key in self.pattern.pattern.regex.groupindex}
        return reverse(f"api:{self.pattern.name}" if self.in_api else self.pattern.name, kwargs=kwargs)


def every_address():
    """All but allauth's own."""
    for pattern in urls.api_urlpatterns:
        for action in pattern.callback.view_class.actions:
            yield Address(action.name, action.method, pattern, True, action)
    for pattern in urls.urlpatterns:
        if isinstance(pattern, URLPattern):
            action = getattr(getattr(pattern.callback, "view_class", None), "action", None)
            yield Address(pattern.name, "GET", pattern, False, action)
            if action:
                yield Address(pattern.name, "POST", pattern, False, action)
        else:
            assert str(pattern.pattern) in ("accounts/", "api/v1/")


def allauth_addresses(patterns=allauth_urls.urlpatterns):
    """Those without a name only forward from older addresses."""
    for pattern in patterns:
        if not isinstance(pattern, URLPattern):
            yield from allauth_addresses(pattern.url_patterns)
        elif pattern.name:
            yield Address(pattern.name, "GET", pattern)
            if hasattr(getattr(pattern.callback, "view_class", None), "post"):
                yield Address(pattern.name, "POST", pattern)
