from dataclasses import dataclass
from typing import Annotated

from rest_framework import serializers

from flawboard_site.accounts.models import Access
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import UNSET, Maybe


@dataclass(frozen=True, kw_only=True)
class MailSettingsInput:
    wants_mail: Annotated[
        Maybe[bool],
        fields.flag("If the site can send mail, and you have given an address.", label="Mail me my notifications"),
    ] = UNSET
    wants_result_mail: Annotated[Maybe[bool], fields.flag(label="Include the result of each submission")] = UNSET


@dataclass(frozen=True, kw_only=True)
class RoleInput:
    username: Annotated[str, fields.line(150, allow_blank=False)]
    organizer: Annotated[bool, fields.flag("They may create datasets and challenges.")] = True


class TokenSerializer(OutputSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    hint = serializers.CharField()
    access = serializers.ChoiceField(Access.choices)
    challenge = serializers.CharField(source="challenge.slug", allow_null=True, help_text="Null: all of them.")
    expires_at = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()


class MeSerializer(OutputSerializer):
    username = serializers.CharField()
    email = serializers.CharField()
    organizer = serializers.BooleanField(source="may_organize")
    admin = serializers.BooleanField(source="is_admin")
    token = TokenSerializer(source="acting_token", allow_null=True, help_text="The one that this request came with.")
    wants_mail = serializers.BooleanField()
    wants_result_mail = serializers.BooleanField()
