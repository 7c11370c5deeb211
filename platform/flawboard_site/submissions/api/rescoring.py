"""What organizers see of a rescoring, and decide about it."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flawboard_site.challenges.form_parts import to_manage
from flawboard_site.challenges.models import Track
from flawboard_site.jobs import queue
from flawboard_site.jobs.serializers import JobSerializer
from flawboard_site.submissions import switches
from flawboard_site.web import fields
from flawboard_site.web.fields import In, Out
from flawboard_site.web.routes import Form, Values, route
from flawboard_site.web.scope import TRACK, Scope, organizer

RESCORING = f"{TRACK}rescoring/"


class RescoreIn(In):
    published = fields.flag("Their final ranks may change.", label="Rescore the published boards too")


class LosingRankOut(Out):
    submission = serializers.IntegerField(source="submission_id")
    team = serializers.CharField(source="submission.team.name")
    phase = serializers.CharField(source="submission.phase.slug")
    reason = serializers.CharField()


class RescoringOut(Out):
    state = serializers.SerializerMethodField(help_text="idle, running, failed, or halted until it is confirmed.")
    fault = serializers.CharField(source="rescoring_fault")
    job = serializers.SerializerMethodField()
    losing_rank = serializers.SerializerMethodField(help_text="The entries that a halted switch would unrank.")
    outdated = serializers.SerializerMethodField(help_text="The phases whose scores are an earlier scorer's.")

    def get_state(self, track: Track) -> str:
        if track.pending:
            return "halted" if track.rescoring_halted else "running"
        return "failed" if track.rescoring_fault else "idle"

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, track: Track) -> Any:
        job = queue.latest(queue.RESCORE, track.pk) if self.get_state(track) == "running" else None
        return job and JobSerializer(job).data

    @extend_schema_field(LosingRankOut(many=True))
    def get_losing_rank(self, track: Track) -> Any:
        return LosingRankOut(switches.losing_rank(track), many=True).data

    def get_outdated(self, track: Track) -> list[str]:
        return [phase.slug for phase in track.phases.all() if phase.outdated]


@route("GET", RESCORING, allow=organizer, gives=RescoringOut)
def get_rescoring(scope: Scope, values: Values) -> Track:
    """Get the state of the track's rescoring."""
    return scope.track


@route("POST", RESCORING, allow=organizer, takes=RescoreIn, gives=RescoringOut, form=Form(to_manage, "new/", "Rescore"))
def rescore_track(scope: Scope, values: Values) -> Track:
    """Rescore with the present scorer.

    Entries that an earlier release scored are scored again from their files, and the boards then switch in one step.
    """
    switches.rescore(scope.track, values.get("published", False))
    return scope.track


@route(
    "POST",
    f"{RESCORING}confirm/",
    allow=organizer,
    gives=RescoringOut,
    form=Form(
        to_manage,
        button="Switch, and unrank them",
        template="tracks/confirm_switch.html",
        context=lambda scope: {"losing": switches.losing_rank(scope.track)},
    ),
)
def confirm_switch(scope: Scope, values: Values) -> Track:
    """Confirm a switch that unranks entries.

    The entries that it names leave the boards, published ones included. Their files are kept.
    """
    switches.confirm(scope.track)
    return scope.track


@route(
    "POST",
    f"{RESCORING}cancel/",
    allow=organizer,
    gives=RescoringOut,
    form=Form(to_manage, button="Cancel the rescoring"),
)
def cancel_rescoring(scope: Scope, values: Values) -> Track:
    """Cancel a rescoring.

    The track keeps its present version, metric and options, and the boards stay as they are.
    """
    switches.cancel(scope.track)
    return scope.track
