from django.db.models import Case, QuerySet, When

from flawboard_site.challenges.models import Challenge, Phase, Registration


def phases_by_name(challenge: Challenge) -> dict[str, Phase]:
    """Each under `track/phase`."""
    phases = Phase.objects.filter(track__challenge=challenge).select_related("track")
    return {f"{phase.track.slug}/{phase.slug}": phase for phase in phases}


def waiting_first(registrations: QuerySet[Registration]) -> QuerySet[Registration]:
    """Those that wait for a decision, and then the newest."""
    decided = Case(When(status=Registration.Status.PENDING, then=0), default=1)
    return registrations.order_by(decided, "-id")
