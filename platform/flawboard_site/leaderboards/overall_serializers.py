from rest_framework import serializers

from flawboard_site.challenges.serializers import MetricSerializer
from flawboard_site.web.fields import OutputSerializer


class OverallTrackSerializer(OutputSerializer):
    slug = serializers.CharField(source="phase.track.slug")
    title = serializers.CharField(source="phase.track.title")
    phase = serializers.CharField(source="phase.slug")
    part = serializers.CharField(help_text="A phase on open labels has only a public board, which counts in both.")
    weight = serializers.FloatField()
    metric = MetricSerializer()


class OverallCellSerializer(OutputSerializer):
    track = serializers.CharField()
    rank = serializers.IntegerField(allow_null=True, help_text="One past the track's last team, if it is skipped.")
    score = serializers.FloatField(allow_null=True)
    skipped = serializers.BooleanField()
    submission = serializers.IntegerField(allow_null=True)


class OverallRowSerializer(OutputSerializer):
    rank = serializers.IntegerField(allow_null=True, help_text="Null in a sealed challenge, as is every other rank.")
    team = serializers.CharField(source="team.name")
    score = serializers.FloatField(allow_null=True, help_text="The mean rank, or the weighted mean of the scores.")
    tracks = OverallCellSerializer(many=True, source="cells")
    rank_range = serializers.ListField(
        child=serializers.IntegerField(), allow_null=True, help_text="The best and worst rank that the evidence allows."
    )
    tied_with_leader = serializers.BooleanField(allow_null=True)
    baseline = serializers.BooleanField(source="team.baseline")
    simulated = serializers.BooleanField(source="team.simulated")
    mine = serializers.BooleanField()
    public_rank = serializers.IntegerField(allow_null=True, help_text="On the private board.")
    move = serializers.IntegerField(allow_null=True, help_text="Places gained from the public board.")
    awards = serializers.ListField(child=serializers.CharField(), help_text="On the final board.")


class OverallBoardSerializer(OutputSerializer):
    rule = serializers.CharField(help_text="`mean_rank` or `weighted_mean`.")
    part = serializers.CharField()
    published = serializers.BooleanField(help_text="Whether every track has published its final board.")
    tracks = OverallTrackSerializer(many=True)
    count = serializers.IntegerField()
    page = serializers.IntegerField()
    pages = serializers.IntegerField()
    results = OverallRowSerializer(many=True, source="rows")
    mine = OverallRowSerializer(allow_null=True)
