"""Logging a program in by approving it in a browser, in the manner of RFC 8628."""

import re
import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from flawboard_site.accounts import tokens
from flawboard_site.accounts.models import Token
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.authorization.models import DeviceLogin
from flawboard_site.authorization.serializers import ApprovalInput, LoginInput, TokenInput
from flawboard_site.authorization.services import issue_token
from flawboard_site.web.agreements import digest_of
from flawboard_site.web.errors import Denied, Missing
from flawboard_site.web.inputs import UNSET

LIFETIME = timedelta(minutes=15)
INTERVAL_SECONDS = 3
LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # They spell no words, and look like no digits.
NOT_WAITING = "No login waits under that code. Check it, or run the command again for a new one."


class Pending(Denied):
    status, code = 400, "authorization_pending"


class SlowDown(Denied):
    status, code = 400, "slow_down"


class AccessDenied(Denied):
    status, code = 400, "access_denied"


class Expired(Denied):
    status, code = 400, "expired_token"


class BegunLogin(NamedTuple):
    login: DeviceLogin
    device_code: str


def begin(data: LoginInput) -> BegunLogin:
    device_code = secrets.token_urlsafe(32)
    wanted = {
        "device_digest": digest_of(device_code),
        "name": data.name,
        "access": data.access,
        "challenge_slug": data.challenge,
        "days": data.days,
    }
    while True:
        user_code = spelt("".join(secrets.choice(LETTERS) for _ in range(8)))
        login, is_new = DeviceLogin.objects.get_or_create(user_code=user_code, defaults=wanted)
        if is_new:
            return BegunLogin(login, device_code)


def spelt(typed: str) -> str:
    """A user code as it is stored, whichever letter case and separators were typed."""
    letters = re.sub(r"[^A-Z0-9]", "", typed.upper())
    return f"{letters[:4]}-{letters[4:20]}"


def waiting_login(user_code: str) -> DeviceLogin:
    if login := _undecided().filter(user_code=spelt(user_code)).first():
        return login
    raise Missing(NOT_WAITING)


@transaction.atomic
def approve(login: DeviceLogin, viewer: Viewer, data: ApprovalInput) -> Token:
    """Nobody learns this token's secret. It gets another when the program collects it, so none is ever stored."""
    granted = TokenInput(
        name=login.name if data.name is UNSET else data.name,
        challenge=login.challenge_slug if data.challenge is UNSET else data.challenge,
        access=login.access if data.access is UNSET else data.access,
        days=login.days if data.days is UNSET else data.days,
    )
    token = issue_token(viewer, granted).token
    if not _undecided().filter(pk=login.pk).update(token=token):
        raise Denied(NOT_WAITING)
    return token


def deny(login: DeviceLogin) -> None:
    if not _undecided().filter(pk=login.pk).update(denied=True):
        raise Denied(NOT_WAITING)


def collect(device_code: str) -> tokens.IssuedToken:
    logins = DeviceLogin.objects.filter(device_digest=digest_of(device_code), created_at__gt=_earliest_start())
    login = logins.select_related("token__challenge").first()
    if login and login.denied:
        raise AccessDenied("The login was denied in the browser.")
    if login and not login.token:
        now = timezone.now()
        logins.update(polled_at=now)
        if login.polled_at and abs((now - login.polled_at).total_seconds()) < INTERVAL_SECONDS / 2:
            raise SlowDown(f"Ask only every {INTERVAL_SECONDS} seconds.")
        raise Pending("The login has not been approved yet.")
    with transaction.atomic():
        deleted, _ = logins.delete()  # Of two requests at once, only one can.
        if login and login.token and deleted:
            return tokens.set_secret(login.token)
    raise Expired("The code has expired. Log in again for a new one.")


@transaction.atomic
def forget_expired() -> None:
    """With the tokens that were approved and never collected."""
    expired = DeviceLogin.objects.filter(created_at__lt=_earliest_start() - LIFETIME)  # None is being collected.
    Token.objects.filter(pk__in=expired.values("token")).delete()
    expired.delete()


def _earliest_start() -> datetime:
    return timezone.now() - LIFETIME


def _undecided() -> QuerySet[DeviceLogin]:
    return DeviceLogin.objects.filter(token=None, denied=False, created_at__gt=_earliest_start())
