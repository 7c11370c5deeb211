"""The end of a phase: its private board is published, and from then on it takes no entries."""

from django.db import transaction
from django.utils import timezone

from flawboard_site.baselines import runs
from flawboard_site.challenges.models import GRACE, Phase, Track
from flawboard_site.submissions.models import Submission
from flawboard_site.web.errors import Denied


@transaction.atomic
def publish(phase: Phase) -> Phase:
    phase.track.lock()  # A switch must not begin unseen.
    phase.lock()
    if phase.state == "upcoming":
        raise Denied("This phase has not opened yet.")
    if waiting := phase.submissions.filter(status__in=Submission.PENDING, purpose=Submission.Purpose.ENTRY).count():
        raise Denied(f"{waiting} entries that came in on time are still being scored. Pause the phase and try again.")
    if Track.objects.filter(pk=phase.track_id, pending__isnull=False).exists():
        raise Denied("The track is being rescored, so its ranks may still change. See Manage, and try again after it.")
    if phase.outdated and not phase.published_at:
        raise Denied("Its scores are an earlier scorer's, and new entries are missing. Rescore the track first.")
    phase.published_at = phase.published_at or timezone.now()
    phase.save()
    runs.cancel_those_for(phase)
    return phase


def publish_those_due() -> None:
    """Publication at the deadline waits for every entry that came in on time."""
    for phase in Phase.objects.filter(publish_at_close=True, published_at=None, closes_at__lt=timezone.now() - GRACE):
        try:
            with transaction.atomic():
                publish(phase)
                phase.track.challenge.events.create(
                    action="Publish the private board at the deadline",
                    details={"track": phase.track.slug, "phase": phase.slug},
                )
        except Denied:
            continue
