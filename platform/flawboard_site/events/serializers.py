from rest_framework import serializers

from flawboard_site.web.fields import OutputSerializer


class ChangeSerializer(OutputSerializer):
    field = serializers.CharField()
    old = serializers.CharField(help_text="Empty if it had no value.")
    new = serializers.CharField(help_text="Empty if it was cleared.")


class EventSerializer(OutputSerializer):
    actor = serializers.CharField(source="actor.username", allow_null=True)
    kind = serializers.CharField(help_text="Such as team.excluded. It is empty for what release 0.1.0 logged.")
    action = serializers.CharField()
    person = serializers.CharField(source="person.username", allow_null=True, help_text="Whom it concerns.")
    details = serializers.DictField(child=serializers.CharField(), help_text="The objects that it is about, by name.")
    changes = ChangeSerializer(many=True)
    created_at = serializers.DateTimeField()
