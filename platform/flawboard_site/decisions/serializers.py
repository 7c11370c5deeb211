from rest_framework import serializers

from flawboard_site.web.fields import OutputSerializer


class LineSerializer(OutputSerializer):
    images_per_part = serializers.FloatField(allow_null=True)
    images_per_metre = serializers.FloatField(allow_null=True)
    speed = serializers.FloatField()
    defect_share = serializers.FloatField()
    escape_cost = serializers.FloatField()
    class_costs = serializers.DictField(child=serializers.FloatField())
    false_alarm_cost = serializers.FloatField()
    currency = serializers.CharField()
    max_escape_rate = serializers.FloatField()
    part_column = serializers.CharField()
