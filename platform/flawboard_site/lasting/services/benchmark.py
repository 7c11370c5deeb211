"""Opening and closing permanent phases."""

from itertools import count

from django.db import transaction
from django.utils import timezone

from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.inputs import NewPhaseInput
from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.challenges.services import phases, publishing
from flawboard_site.events.services import record
from flawboard_site.lasting import events
from flawboard_site.lasting.selectors.benchmark import finals_to_continue, opening_obstacle, outlooks_of
from flawboard_site.lasting.serializers import BenchmarkInput
from flawboard_site.lasting.services import records
from flawboard_site.web.errors import Denied


@transaction.atomic
def open_benchmark(challenge: Challenge, data: BenchmarkInput, viewer: Viewer) -> list[Phase]:
    """Add a permanent phase to each track whose labels are still hidden."""
    challenge.lock()
    for track in challenge.tracks.all():
        track.lock()
    outlooks = outlooks_of(challenge)
    if obstacle := opening_obstacle(challenge, outlooks, viewer):
        raise Denied(obstacle)
    return [_continue(final, data, viewer.require_user()) for final in finals_to_continue(outlooks)]


def _continue(final: Phase, data: BenchmarkInput, actor: User) -> Phase:
    settings = NewPhaseInput(
        slug=_free_slug(final.track),
        title="Permanent phase",
        split=final.split.name,
        daily_quota=data.daily_quota,
        total_quota=data.total_quota,
        ladder_margin=final.ladder_margin,
    )
    phase = phases.add_phase(final.track, settings, actor=actor)
    phase.permanent = True
    phase.save(update_fields=["permanent"])
    record(events.BENCHMARK_OPENED, phase, actor=actor)
    return phase


def _free_slug(track: Track) -> str:
    slugs = (f"permanent-{number}" if number > 1 else "permanent" for number in count(1))
    return next(slug for slug in slugs if not track.phases.filter(slug__iexact=slug).exists())


@transaction.atomic
def close_benchmark(phase: Phase, *, actor: User) -> Phase:
    """For good, since opening it anew would hand every team a new quota."""
    phase.track.lock()
    phase.lock()
    if not phase.permanent:
        raise Denied(f"{phase.title} is not a permanent phase. To end it, publish its private board.")
    if phase.has_ended:
        return phase
    publishing.require_no_rescoring(phase)
    publishing.prepare_ending(phase, actor)
    phase.opens_at = None  # It may lie ahead, and a phase must open before it closes.
    phase.closes_at = timezone.now()
    phase.save(update_fields=["opens_at", "closes_at"])
    record(events.BENCHMARK_CLOSED, phase, actor=actor)
    records.keep_up(phase)
    return phase
