from dataclasses import dataclass
from typing import Annotated

from rest_framework import serializers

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
class TokenInput:
    name: Annotated[str, fields.visible_line(100, "What it is for, such as “training server”.", allow_blank=False)]


@dataclass(frozen=True, kw_only=True)
class RoleInput:
    username: Annotated[str, fields.line(150, allow_blank=False)]
    organizer: Annotated[bool, fields.flag("They may create datasets and challenges.")] = True


class MeSerializer(OutputSerializer):
    username = serializers.CharField()
    email = serializers.CharField()
    organizer = serializers.BooleanField(source="may_organize")
    admin = serializers.BooleanField(source="is_superuser")
    wants_mail = serializers.BooleanField()
    wants_result_mail = serializers.BooleanField()


class TokenSerializer(OutputSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    hint = serializers.CharField()
    created_at = serializers.DateTimeField()


class IssuedTokenSerializer(OutputSerializer):
    id = serializers.IntegerField(source="token.id")
    name = serializers.CharField(source="token.name")
    hint = serializers.CharField(source="token.hint")
    created_at = serializers.DateTimeField(source="token.created_at")
    token = serializers.CharField(source="secret", help_text="It is not shown again.")
