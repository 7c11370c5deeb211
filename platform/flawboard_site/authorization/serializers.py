from dataclasses import dataclass
from typing import Annotated, Any

from rest_framework import serializers

from flawboard_site.accounts.models import Access
from flawboard_site.accounts.serializers import TokenSerializer
from flawboard_site.accounts.tokens import IssuedToken
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer
from flawboard_site.web.inputs import UNSET, Maybe

USUAL_ACCESS = Access.SUBMIT.value
USUAL_DAYS = 90
MOST_DAYS = 3650

NAME = fields.visible_line(100, "What it is for, such as “training server”.", allow_blank=False)
CHALLENGE = fields.line(50, "A token for one challenge sees no other.", allow_null=True)
ACCESS = fields.Choice(
    Access.choices, help_text="Reading and submitting are as a participant, with none of an organizer's rights."
)
DAYS = fields.count("If empty, it lasts until it is revoked.", 1, MOST_DAYS, allow_null=True, label="Lifetime in days")


@dataclass(frozen=True, kw_only=True)
class TokenInput:
    """What is left out sets no limit. The pages begin with limits filled in."""

    name: Annotated[str, NAME]
    challenge: Annotated[str | None, CHALLENGE] = None
    access: Annotated[str, ACCESS] = Access.FULL.value
    days: Annotated[int | None, DAYS] = None


@dataclass(frozen=True, kw_only=True)
class ApprovalInput:
    """What is left out stays as the program asked for it."""

    name: Annotated[Maybe[str], NAME] = UNSET
    challenge: Annotated[Maybe[str | None], CHALLENGE] = UNSET
    access: Annotated[Maybe[str], ACCESS] = UNSET
    days: Annotated[Maybe[int | None], DAYS] = UNSET


@dataclass(frozen=True, kw_only=True)
class LoginInput:
    name: Annotated[str, fields.visible_line(100, "Such as the machine's name.", allow_blank=False)] = "Command line"
    challenge: Annotated[str, fields.line(50, "The slug of the only challenge that the token is for.")] = ""
    access: Annotated[str, ACCESS] = USUAL_ACCESS
    days: Annotated[int, fields.count("The token's lifetime.", 1, MOST_DAYS)] = USUAL_DAYS


@dataclass(frozen=True, kw_only=True)
class DeviceCodeInput:
    device_code: Annotated[str, fields.line(100, allow_blank=False)]


@dataclass(frozen=True, kw_only=True)
class LoginInstructions:
    device_code: str
    user_code: str
    verification_uri: str
    verification_uri_complete: str
    expires_in: int
    interval: int


class LoginInstructionsSerializer(OutputSerializer):
    device_code = serializers.CharField(help_text="The program's secret, with which it collects its token.")
    user_code = serializers.CharField(help_text="Show it to the person.")
    verification_uri = serializers.CharField(help_text="The page on which they type it.")
    verification_uri_complete = serializers.CharField(help_text="The same, with the code filled in.")
    expires_in = serializers.IntegerField(help_text="In seconds.")
    interval = serializers.IntegerField(help_text="The seconds to wait before each request for the token.")


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="It is not shown again.")

    def to_representation(self, instance: Any) -> dict[str, object]:
        issued: IssuedToken = instance
        return {**TokenSerializer(issued.token).data, "token": issued.secret}
