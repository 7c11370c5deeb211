from rest_framework import serializers

from flawboard_site.web.fields import OutputSerializer


class JobSerializer(OutputSerializer):
    status = serializers.CharField()
    stage = serializers.CharField()
    done = serializers.IntegerField()
    total = serializers.IntegerField(help_text="0 if it is not known.")


class QueueSerializer(OutputSerializer):
    name = serializers.CharField()
    waiting = serializers.IntegerField()
    postponed = serializers.IntegerField(help_text="Those waiting jobs that a fault of the site has put off.")
    running = serializers.IntegerField()
    oldest = serializers.DateTimeField(allow_null=True)
    slots = serializers.IntegerField(help_text="How many jobs the live workers can run at once.")


class WorkerSerializer(OutputSerializer):
    name = serializers.CharField()
    queues = serializers.DictField(child=serializers.IntegerField(), help_text="How many jobs of each it runs at once.")
    ready = serializers.BooleanField()
    seen_at = serializers.DateTimeField()


class QueuesSerializer(OutputSerializer):
    queues = QueueSerializer(many=True)
    workers = WorkerSerializer(many=True)
    faults = serializers.ListField(child=serializers.CharField(), help_text="Why jobs are postponed.")
