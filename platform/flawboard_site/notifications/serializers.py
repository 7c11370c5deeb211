from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from rest_framework import serializers

from flawboard_site.notifications.models import Notification
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import Query


@dataclass(frozen=True, kw_only=True)
class InboxQuery(Query):
    unread: Annotated[bool, fields.flag("Only those that are not marked as read.")] = False


@dataclass(frozen=True, kw_only=True)
class MarkReadInput:
    until: Annotated[
        datetime | None,
        fields.Instant(allow_null=True, help_text="Later ones stay unread.", style={"widget": "hidden"}),
    ] = None


class NotificationSerializer(OutputSerializer):
    """It has no id, since the gaps in a running number would count the people who were told the same."""

    challenge = serializers.CharField(source="challenge.slug")
    kind = fields.Choice(Notification.Kind.values)
    title = serializers.CharField()
    text = serializers.CharField()
    path = serializers.CharField(help_text="The page that it leads to.")
    created_at = serializers.DateTimeField()
    read_at = serializers.DateTimeField(allow_null=True)
