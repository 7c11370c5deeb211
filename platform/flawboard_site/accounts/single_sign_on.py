"""What allauth does differently with the operator's OpenID Connect provider."""

import logging
from urllib.parse import urlsplit

import msgspec
import requests
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.base import Provider
from django.http import HttpRequest
from django.shortcuts import render

from flawboard_site.web.failures import AWAY

log = logging.getLogger(__name__)


class Discovery(msgspec.Struct):
    """What allauth takes from a provider's configuration without a check."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    userinfo_endpoint: str
    jwks_uri: str


def _require_service(response: requests.Response, **options: object) -> None:
    """A proxy may answer in the place of a provider that is away."""
    if response.status_code >= 500:
        response.raise_for_status()
    if response.status_code == 200 and urlsplit(response.url).path.endswith("/.well-known/openid-configuration"):
        try:
            msgspec.json.decode(response.content, type=Discovery)
        except msgspec.DecodeError as error:
            raise requests.RequestException(f"{response.url} is not a provider's configuration: {error}") from error


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest, sociallogin: object) -> bool:
        """Whoever the operator's own provider vouches for gets an account, even where sign-up is closed."""
        return True

    def get_requests_session(self) -> requests.Session:
        session: requests.Session = super().get_requests_session()
        session.hooks["response"].append(_require_service)
        return session

    def on_authentication_error(
        self, request: HttpRequest, provider: Provider, exception: Exception | None = None, **details: object
    ) -> None:
        """allauth logs nothing, and shows one page for every cause."""
        if exception:
            log.warning("Single sign-on failed: %s", exception)
        if isinstance(exception, requests.RequestException):
            name = provider.name[:1].upper() + provider.name[1:]
            context = {"message": AWAY.format(name)}
            raise ImmediateHttpResponse(render(request, "socialaccount/away.html", context, status=503))
