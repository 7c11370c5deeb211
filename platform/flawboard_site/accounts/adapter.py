"""What allauth does differently here, where sign-up may be closed and mail is optional."""

import logging

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailConfirmationHMAC
from allauth.core import ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import redirect

CONFIRMATION_SENT = "account/messages/email_confirmation_sent.txt"
UNSENT = "flawboard.mail_unsent"  # A key of `request.META`.
log = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return bool(settings.SIGNUP_OPEN)

    def send_confirmation_mail(
        self, request: HttpRequest, emailconfirmation: EmailConfirmationHMAC, signup: bool
    ) -> None:
        """The limit protects a mailbox, so it counts only where there is mail."""
        address = emailconfirmation.email_address.email
        if not settings.MAIL_IS_SET_UP or ratelimit.consume(request, action="confirmation_mail", key=address):
            super().send_confirmation_mail(request, emailconfirmation, signup)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, object]) -> None:
        """A sign-up or a new address outlasts a mail that is not sent. A password reset ends there."""
        if not self._try_to_send(template_prefix, email, context):
            self.request.META[UNSENT] = True
            if self.request.resolver_match.url_name == "account_reset_password":
                raise ImmediateHttpResponse(redirect("account_reset_password"))

    def _try_to_send(self, template_prefix: str, email: str, context: dict[str, object]) -> bool:
        if not settings.MAIL_IS_SET_UP:  # The pages say so themselves.
            return False
        try:
            super().send_mail(template_prefix, email, context)
        except OSError:
            log.exception("A mail could not be sent.")
            messages.error(self.request, "The mail could not be sent. Try again later, or tell the site's operator.")
            return False
        return True

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: object, **kwargs: object
    ) -> None:
        if message_template != CONFIRMATION_SENT or UNSENT not in request.META:
            super().add_message(request, level, message_template, *args, **kwargs)
