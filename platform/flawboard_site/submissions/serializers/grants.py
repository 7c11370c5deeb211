from rest_framework import serializers

from flawboard_site.web.fields import OutputSerializer


class GrantSerializer(OutputSerializer):
    id = serializers.IntegerField(source="grant.id")
    team = serializers.CharField(source="grant.team.name")
    team_id = serializers.IntegerField(source="grant.team_id")
    track = serializers.CharField(source="grant.phase.track.slug")
    phase = serializers.CharField(source="grant.phase.slug")
    count = serializers.IntegerField(source="grant.count")
    used = serializers.IntegerField()
    left = serializers.IntegerField()
