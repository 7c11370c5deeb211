"""A form that is sent twice, by a second click or after Back, is performed once. No form has to ask for this.

Django masks the CSRF token anew for every page, so it tells one showing of a form from the next. A request with the
same token, address and content as an earlier one is a repeat, and gets the earlier answer. A form that was refused
is forgotten, so it can be sent again. The tag `post_address` sees to it that Back shows the same form, token and all.
"""

import base64
import hashlib
import time
from dataclasses import dataclass
from datetime import timedelta
from http.cookies import SimpleCookie
from urllib.parse import parse_qs, urlsplit

import msgspec
from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.cookie import CookieStorage
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from flawboard_site.web.api import View
from flawboard_site.web.errors import Denied
from flawboard_site.web.failures import refused_page
from flawboard_site.web.middleware import Respond
from flawboard_site.web.models import SentForm

KEPT_FOR = timedelta(days=7)
WAIT_SECONDS = 30.0  # For the first request's answer.
POLL_SECONDS = 0.1
CLAIM = "flawboard.claimed_form"  # A key of `request.META`.
REPEATED = "This form had been sent already, so it counted once. To do the same again, open the form anew."
UNANSWERED = "This form has been sent already, and has no answer yet. See whether it took effect before you repeat it."


class Answer(msgspec.Struct, frozen=True):
    """A browser drops the first answer when its user clicks again, and with it a new session or a new token."""

    location: str
    cookies: list[str]  # As Set-Cookie spells them.
    sender: str  # Only a request with the same session gets the cookies.


@dataclass(frozen=True)
class Fingerprint:
    """Of a form as it was sent. It is the key to the stored answer, which a copy of the database cannot read."""

    key: bytes

    @classmethod
    def of(cls, request: HttpRequest) -> Fingerprint:
        # The site's upload handler hashes each file as it arrives.
        files = [(name, str(file), vars(file)["sha256"]) for name, file in request.FILES.items()]
        content = msgspec.json.encode([request.get_full_path(), sorted(request.POST.lists()), files])
        return cls(salted_hmac("flawboard.sent_form", content, algorithm="sha256").digest())

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.key).hexdigest()

    @property
    def cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(self.key))


class PerformOnceMiddleware:
    """It stands above those that set cookies, and above the CSRF check, whose secret a first login changes."""

    def __init__(self, respond: Respond) -> None:
        self.respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.respond(request)
        if form := request.META.pop(CLAIM, None):
            _settle(form, request, response)
        return response

    def process_view(self, request: HttpRequest, view: View, args: object, kwargs: object) -> HttpResponse | None:
        in_api = getattr(view, "csrf_exempt", False)  # Its views read the body themselves.
        if in_api or request.method != "POST" or "csrfmiddlewaretoken" not in request.POST:
            return None
        form = Fingerprint.of(request)
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            sent, is_first = SentForm.objects.get_or_create(digest=form.digest)
            if is_first:
                request.META[CLAIM] = form
                return None
            if sent.answer is not None:
                return _answer_again(request, msgspec.json.decode(form.cipher.decrypt(bytes(sent.answer)), type=Answer))
            if time.monotonic() > deadline:  # Its process may have been killed, before or after the deed.
                return refused_page(request, Denied(UNANSWERED))
            time.sleep(POLL_SECONDS)


def forget_old() -> None:
    SentForm.objects.filter(sent_at__lt=timezone.now() - KEPT_FOR).delete()


def _settle(form: Fingerprint, request: HttpRequest, response: HttpResponse) -> None:
    sent = SentForm.objects.filter(digest=form.digest)
    if not _was_performed(request, response):
        sent.delete()
        return
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    answer = Answer(response["Location"], cookies, _sender(request))
    sent.update(answer=form.cipher.encrypt(msgspec.json.encode(answer)))


def _was_performed(request: HttpRequest, response: HttpResponse) -> bool:
    """A form that was performed leads to another page of the site. A step that must come first leads back to it."""
    if not isinstance(response, HttpResponseRedirect):
        return False
    target = urlsplit(response.url)
    leaves_site = target.netloc not in ("", request.get_host())
    leads_back = request.get_full_path() in parse_qs(target.query).get("next", [])
    return not leaves_site and not leads_back


def _sender(request: HttpRequest) -> str:
    return " ".join(request.COOKIES.get(name, "") for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME))


def _answer_again(request: HttpRequest, answer: Answer) -> HttpResponse:
    response = HttpResponseRedirect(answer.location)
    if answer.sender == _sender(request):
        for line in answer.cookies:
            response.cookies.load(line)
        _keep_messages(request, response.cookies)
    messages.info(request, REPEATED)
    return response


def _keep_messages(request: HttpRequest, cookies: SimpleCookie) -> None:
    """A further message is added to those that the request brought, so the first answer's must be among them."""
    if cookie := cookies.get(CookieStorage.cookie_name):
        request.COOKIES[cookie.key] = cookie.value
