from rest_framework import serializers

from flawboard_site.integrity.leads import Kind, Lead, Level
from flawboard_site.web import fields
from flawboard_site.web.fields import OutputSerializer


class CitedEntrySerializer(OutputSerializer):
    submission = serializers.IntegerField(source="submission.pk")
    team = serializers.CharField(source="submission.team.name")
    file_name = serializers.CharField(source="submission.file_name")
    received_at = serializers.DateTimeField(source="submission.received_at")
    public_score = serializers.FloatField(allow_null=True)
    private_score = serializers.FloatField(allow_null=True)
    note = serializers.CharField()


class CitedAccountSerializer(OutputSerializer):
    username = serializers.CharField()
    team = serializers.CharField(source="team.name")
    joined_at = serializers.DateTimeField()


class LeadSerializer(OutputSerializer):
    kind = fields.Choice(list(map(str, Kind)))
    level = fields.Choice(list(map(str, Level)), help_text="How much it deserves a look.")
    settled = serializers.BooleanField(help_text="Whether all that it is about has been excluded.")
    title = serializers.CharField()
    evidence = serializers.CharField()
    explanations = serializers.CharField(help_text="How it can come about honestly.")
    track = serializers.CharField(source="phase.track.slug", allow_null=True)
    phase = serializers.CharField(source="phase.slug", allow_null=True)
    teams = serializers.SerializerMethodField()
    entries = CitedEntrySerializer(many=True)
    accounts = CitedAccountSerializer(many=True)

    def get_teams(self, lead: Lead) -> list[str]:
        return [team.name for team in lead.teams]


class IntegritySerializer(OutputSerializer):
    pending = serializers.BooleanField(help_text="Newer entries are being compared. Ask again until it is false.")
    faults = serializers.ListField(child=serializers.CharField(), help_text="Why a phase was not compared.")
    compared = serializers.IntegerField(help_text="Entries.")
    unreadable = serializers.IntegerField(help_text="Entries that were left out, since their evidence is lost.")
    address_days = serializers.IntegerField(help_text="How long the keyed hash of a network address is kept.")
    leads = LeadSerializer(many=True, help_text="What most deserves a look comes first.")
