from dataclasses import dataclass
from typing import Annotated

from rest_framework import serializers

from flawboard_eval.refusals import Refused
from flawboard_site.teams.models import Team
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer

JOINERS = "\u200c\u200d"


class VisibleName(serializers.CharField):
    """Unseen characters would let two teams look alike. Joiners stay, since scripts and emoji need them."""

    def run_validation(self, data: object = serializers.empty) -> str:
        typed: str = super().run_validation(data)
        kept = "".join(letter for letter in typed if letter.isprintable() or letter.isspace() or letter in JOINERS)
        name = " ".join(kept.split()).strip(f" {JOINERS}")
        if not name:
            raise serializers.ValidationError("Give a name that can be seen.")
        return name


@dataclass(frozen=True, kw_only=True)
class JoinInput:
    accept_rules: Annotated[bool, fields.flag(label="I accept the rules", style={"fresh": True})] = False
    digest: Annotated[str | None, fields.digest("rules")] = None


@dataclass(frozen=True, kw_only=True)
class TeamNameInput:
    name: Annotated[str, VisibleName(max_length=100)]


@dataclass(frozen=True, kw_only=True)
class NewTeamInput(TeamNameInput):
    baseline: Annotated[bool, fields.flag("Mark its entries as baselines.")] = False


@dataclass(frozen=True, kw_only=True)
class MergeInput:
    whole_team: Annotated[
        bool, fields.flag("If you have teammates, this merges the two teams.", label="Bring my whole team")
    ] = False


@dataclass(frozen=True, kw_only=True)
class DecisionInput:
    status: Annotated[str, fields.Choice([("approved", "Approve"), ("rejected", "Decline")])]


@dataclass(frozen=True, kw_only=True)
class ReasonInput:
    """Why a team or an entry is excluded."""

    reason: Annotated[str, fields.line(255, "The team is told this. Leave it empty to undo an exclusion.")]

    def replacing(self, present_reason: str) -> str:
        """The reason, unless it would undo an exclusion where there is none."""
        if not self.reason and not present_reason:
            raise Refused("Give a reason. Without one an exclusion is undone, and there is none to undo.")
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
    created_at = serializers.DateTimeField()
