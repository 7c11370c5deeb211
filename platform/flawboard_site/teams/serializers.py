from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_eval.refusals import Refused
from flawboard_site.challenges.inputs import AnswerText
from flawboard_site.challenges.models import Challenge, RegistrationQuestion
from flawboard_site.challenges.serializers import RulesSerializer
from flawboard_site.teams.models import Team
from flawboard_site.web import fields
from flawboard_site.web.fields import Field, OutputSerializer, StrictSerializer
from flawboard_site.web.inputs import UNSET, Maybe

LONGEST_ANSWER = 500


@dataclass(frozen=True, kw_only=True)
class AnswersInput:
    answers: Annotated[
        dict[str, str],
        fields.Pairs(
            child=AnswerText(max_length=LONGEST_ANSWER, allow_blank=True),
            help_text="By the slugs of the challenge's `registration_questions`. The organizers can export them.",
        ),
    ] = field(default_factory=dict)
    share_contact: Annotated[
        Maybe[bool],
        fields.flag(
            "They can then export it and write to you. The site's own mail reaches you either way.",
            label="Share my mail address with the organizers",
        ),
    ] = UNSET


def answers_serializer(questions: Iterable[RegistrationQuestion]) -> type[StrictSerializer]:
    """With a field for each question. It leaves the required ones to `require_answers`."""
    serializer = type("AnswersSerializer", (StrictSerializer,), {})
    serializer._declared_fields = {question.slug: _answer_field(question) for question in questions}  # type: ignore[attr-defined]
    return serializer


def _answer_field(question: RegistrationQuestion) -> Field:
    label = question.label if question.required else f"{question.label} (optional)"
    if question.choices:
        choices = [("", "Choose"), *zip(question.choices, question.choices, strict=True)]
        return fields.Choice(choices, label=label, allow_blank=True, required=False)
    return fields.visible_line(LONGEST_ANSWER, label=label, required=False)


@dataclass(frozen=True, kw_only=True)
class JoinInput(AnswersInput):
    accept_rules: Annotated[bool, fields.flag(label="I accept the rules", style={"fresh": True})] = False
    digest: Annotated[str | None, fields.digest("rules")] = None


@dataclass(frozen=True, kw_only=True)
class TeamNameInput:
    name: Annotated[str, fields.visible_line(100, allow_blank=False)]


@dataclass(frozen=True, kw_only=True)
class NewTeamInput(TeamNameInput):
    baseline: Annotated[bool, fields.flag("Mark its entries as baselines.")] = False


@dataclass(frozen=True, kw_only=True)
class JoinTeamInput(JoinInput):
    whole_team: Annotated[
        bool, fields.flag("If you have teammates, this merges the two teams.", label="Bring my whole team")
    ] = False


@dataclass(frozen=True, kw_only=True)
class MemberInput:
    username: Annotated[str, fields.line(150, allow_blank=False, label="Member")]


@dataclass(frozen=True, kw_only=True)
class DecisionInput:
    status: Annotated[str, fields.Choice([("approved", "Approve"), ("rejected", "Decline")])]


@dataclass(frozen=True, kw_only=True)
class ReasonInput:
    """Why a team or an entry is excluded."""

    reason: Annotated[str, fields.visible_line(255, "The team is told this.")]

    def replacing(self, present_reason: str) -> str:
        """An empty reason undoes an exclusion, so it is refused where there is none."""
        if not self.reason and not present_reason:
            raise Refused("Give a reason, which the team is told.")
        return self.reason


@dataclass(frozen=True, kw_only=True)
class GrantInput:
    phase: Annotated[str, fields.line(101, "As track/phase.", allow_blank=False)]
    count: Annotated[int, fields.count("Submissions beyond the quota.", 1, 10_000)]


class TeamSerializer(OutputSerializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    members = serializers.SerializerMethodField()
    invitation = serializers.CharField(help_text="The code that lets someone join.")
    baseline = serializers.BooleanField()
    simulated = serializers.BooleanField()
    excluded_for = serializers.CharField()

    def get_members(self, team: Team) -> list[str]:
        return [member.user.username for member in team.members.all()]


class RegistrationSerializer(OutputSerializer):
    id = serializers.IntegerField()
    challenge = serializers.CharField(source="challenge.slug")
    username = serializers.CharField(source="user.username")
    status = serializers.CharField()
    rules_accepted = serializers.BooleanField(help_text="False once the rules have changed, until they are accepted.")
    team = serializers.CharField(source="team.name", allow_null=True)
    awaited_team = serializers.CharField(
        source="awaited_team.name", allow_null=True, help_text="The team that they join once they are approved."
    )
    answers = serializers.DictField(source="answered", child=serializers.CharField(), help_text="By question.")
    share_contact = serializers.BooleanField(source="shares_contact")
    email = serializers.CharField(source="shared_email", help_text="Empty unless they have agreed to share it.")
    created_at = serializers.DateTimeField()


class TeamInvitationSerializer(RulesSerializer):
    """The challenge, and the team that the link is for."""

    team = serializers.SerializerMethodField()

    def get_team(self, challenge: Challenge) -> str:
        name: str = self.context["scope"].team.name
        return name


class JoinedTeamSerializer(TeamSerializer):
    registration = serializers.SerializerMethodField(help_text="While it is pending, the caller is not yet a member.")

    @extend_schema_field(RegistrationSerializer)
    def get_registration(self, team: Team) -> Mapping[str, object]:
        return RegistrationSerializer(team.challenge.registrations.get(user=self.context["scope"].user)).data
