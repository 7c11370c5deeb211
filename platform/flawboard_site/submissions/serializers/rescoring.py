"""What organizers see of a rescoring."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_site.challenges.models import Track
from flawboard_site.jobs import queue
from flawboard_site.jobs.serializers import JobSerializer
from flawboard_site.submissions import switches
from flawboard_site.web.fields import OutputSerializer


class LosingRankSerializer(OutputSerializer):
    submission = serializers.IntegerField(source="submission_id")
    team = serializers.CharField(source="submission.team.name")
    phase = serializers.CharField(source="submission.phase.slug")
    reason = serializers.CharField()


class RescoringSerializer(OutputSerializer):
    state = serializers.SerializerMethodField(help_text="idle, running, failed, or halted until it is confirmed.")
    fault = serializers.CharField(source="rescoring_fault")
    job = serializers.SerializerMethodField()
    losing_rank = serializers.SerializerMethodField(help_text="The entries that a halted switch would unrank.")
    losing_rank_digest = serializers.SerializerMethodField(help_text="Send it when you confirm that list.")
    outdated = serializers.SerializerMethodField(help_text="The phases whose scores are an earlier scorer's.")

    def to_representation(self, instance: object) -> dict[str, object]:
        assert isinstance(instance, Track)
        self.losing = list(switches.losing_rank(instance))  # Read once, so that the digest is of this very list.
        return super().to_representation(instance)

    def get_state(self, track: Track) -> str:
        if track.pending:
            return "halted" if track.rescoring_halted else "running"
        return "failed" if track.rescoring_fault else "idle"

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, track: Track) -> dict[str, object] | None:
        job = queue.latest(queue.RESCORE, track.pk) if self.get_state(track) == "running" else None
        return JobSerializer(job).data if job else None

    @extend_schema_field(LosingRankSerializer(many=True))
    def get_losing_rank(self, track: Track) -> list[dict[str, object]]:
        return [LosingRankSerializer(outcome).data for outcome in self.losing]

    def get_losing_rank_digest(self, track: Track) -> str:
        return switches.digest_of_losing(self.losing)

    def get_outdated(self, track: Track) -> list[str]:
        return [phase.slug for phase in track.phases.all() if phase.outdated]
