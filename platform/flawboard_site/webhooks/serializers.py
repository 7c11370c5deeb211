import re
from dataclasses import dataclass, field
from typing import Annotated

import httpx
from rest_framework import serializers

from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import UNSET, Maybe
from flawboard_site.webhooks.models import WebhookDelivery

HOST = re.compile(r"[\w.:-]+")  # A name, also one without a dot, or an IP address.


def _require_web_address(text: str) -> None:
    message = "Give a whole address that begins with https:// or http://, such as https://example.org/hook."
    try:
        url = httpx.URL(text)
        is_whole = url.scheme in ("http", "https") and bool(HOST.fullmatch(url.host)) and 0 < (url.port or 80) < 1 << 16
    except httpx.InvalidURL, UnicodeError:
        raise serializers.ValidationError(message) from None
    if not is_whole or not text.isprintable() or " " in text:
        raise serializers.ValidationError(message)


def _address() -> serializers.CharField:
    return serializers.CharField(
        max_length=500, label="Address", help_text="Each event is posted to it.", validators=[_require_web_address]
    )


@dataclass(frozen=True, kw_only=True)
class WebhookInput:
    url: Annotated[Maybe[str], _address()] = UNSET
    challenge: Annotated[
        Maybe[str | None], fields.line(50, "A webhook for one challenge gets only its events.", allow_null=True)
    ] = UNSET
    kinds: Annotated[
        Maybe[list[str]], fields.names("Such as phase.published or page.*. Without any, all are sent.", label="Events")
    ] = UNSET
    include_private: Annotated[
        Maybe[bool],
        fields.flag(
            "The receiver then learns all that the audit logs hold, and who enters when: also of drafts, sealed "
            "challenges and hidden labels.",
            label="Send private events too",
        ),
    ] = UNSET
    paused: Annotated[Maybe[bool], fields.flag("What happens meanwhile is never sent.")] = UNSET


@dataclass(frozen=True, kw_only=True)
class NewWebhookInput(WebhookInput):
    url: Annotated[str, _address()] = field()  # Without a default.


class WebhookSerializer(OutputSerializer):
    id = serializers.IntegerField()
    url = serializers.CharField()
    challenge = serializers.CharField(source="challenge.slug", allow_null=True)
    kinds = serializers.ListField(child=serializers.CharField())
    include_private = serializers.BooleanField()
    paused = serializers.BooleanField()
    failing = serializers.BooleanField(help_text="Its last attempt failed.")
    created_at = serializers.DateTimeField()


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(help_text="It signs each request, and is not shown again.")


class WebhookAttemptSerializer(OutputSerializer):
    status_code = serializers.IntegerField(allow_null=True, help_text="Null if no answer came.")
    problem = serializers.CharField(help_text="Empty if it succeeded.")
    seconds = serializers.FloatField()
    created_at = serializers.DateTimeField()


class WebhookDeliverySerializer(OutputSerializer):
    id = serializers.IntegerField()
    message_id = serializers.CharField(help_text="The `webhook-id` header of each attempt.")
    kind = serializers.CharField()
    status = serializers.ChoiceField(WebhookDelivery.Status.choices)
    note = serializers.CharField()
    attempts = WebhookAttemptSerializer(many=True)
    next_attempt_at = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()
