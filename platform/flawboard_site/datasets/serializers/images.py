from rest_framework import serializers

from flawboard_site.web.fields import OutputSerializer


class ImageSerializer(OutputSerializer):
    position = serializers.IntegerField()
    subset = serializers.CharField()
    name = serializers.CharField()
    id = serializers.CharField(source="public_id")
    width = serializers.IntegerField()
    height = serializers.IntegerField()
