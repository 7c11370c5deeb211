from rest_framework import serializers

from flawboard_site.web.fields import Out


class JobOut(Out):
    status = serializers.CharField()
    stage = serializers.CharField()
    done = serializers.IntegerField()
    total = serializers.IntegerField(help_text="0 if it is not known.")
