"""A phase's split, time window and quotas."""

from django.db import transaction
from django.utils import timezone

from flawboard_eval import SCORER_VERSION
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.challenges import events, snapshots
from flawboard_site.challenges.exposure import DEFAULT_DAILY_QUOTA
from flawboard_site.challenges.inputs import NewPhaseInput, PhaseInput
from flawboard_site.challenges.models import GRACE, Phase, Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.challenges.services.editing import copy_given, given_or, record_changes
from flawboard_site.challenges.services.entries import guard_images
from flawboard_site.challenges.splits import scorable_split
from flawboard_site.datasets.models import Split, Version
from flawboard_site.events.services import record
from flawboard_site.web.errors import Denied
from flawboard_site.web.slugs import require_free_slug, require_same_slug

PHASE_FIELDS = (
    "title",
    "opens_at",
    "closes_at",
    "paused",
    "daily_quota",
    "total_quota",
    "final_entries",
    "ladder_margin",
    "publish_at_close",
)


@transaction.atomic
def add_phase(track: Track, data: NewPhaseInput, *, actor: User | None) -> Phase:
    track.lock()  # So that a switch cannot pass this phase by.
    split = _checked_split(track, data.split or track.version.ranked_split)
    require_free_slug(data.slug, track.phases.all())
    phase = Phase(track=track, slug=data.slug, title=data.slug)
    _require_sound_window(phase, data)
    if split.secret:
        phase.daily_quota = DEFAULT_DAILY_QUOTA
    _guard_splits_named(split.name, track, actor)
    split.refresh_from_db()
    _put_on(split, phase, track)
    copy_given(data, phase, PHASE_FIELDS)
    phase.save()
    record_changes(events.PHASE_ADDED, phase, before={}, after=snapshots.of_phase(phase), actor=actor)
    return phase


@transaction.atomic
def edit_phase(phase: Phase, data: PhaseInput, *, actor: User | None) -> Phase:
    track = phase.track
    track.lock()
    phase.lock()
    require_same_slug(data.slug, phase.slug)
    before = snapshots.of_phase(phase)
    split = _checked_split(track, data.split or phase.split.name)
    has_submissions = phase.submissions.exists()
    if has_submissions and split != phase.split:
        raise Denied("A phase with submissions keeps its split. Add another phase instead.")
    _require_sound_window(phase, data)
    if phase.permanent:
        _require_still_permanent(phase, split, data)
    finals_change = given_or(data.final_entries, phase.final_entries) != phase.final_entries
    if finals_change and phase.published_at:
        raise Denied("The private board is published, so the number of final entries is fixed.")

    if split.secret and not phase.split.secret and phase.daily_quota is None:
        phase.daily_quota = DEFAULT_DAILY_QUOTA
    if split.name != phase.split.name:
        _guard_splits_named(split.name, track, actor)
        split.refresh_from_db()
    if not has_submissions:
        _put_on(split, phase, track)
    copy_given(data, phase, PHASE_FIELDS)
    phase.save()
    record_changes(events.PHASE_EDITED, phase, before=before, after=snapshots.of_phase(phase), actor=actor)
    if finals_change:
        record(events.FINAL_ENTRIES_CHANGED, phase, actor=actor)
    return phase


@transaction.atomic
def delete_phase(phase: Phase, *, actor: User) -> None:
    phase.track.lock()
    require_no_submissions(phase)
    record_changes(events.PHASE_DELETED, phase, before=snapshots.of_phase(phase), after={}, actor=actor)
    phase.delete()


def require_no_submissions(phase: Phase) -> None:
    """It takes the phase's lock, so none can arrive before the transaction ends."""
    phase.lock()
    if phase.submissions.exists():
        raise Denied("It has submissions, so it stays. Close it instead.")


def _checked_split(track: Track, name: str) -> Split:
    """It must also exist in the version that the track is switching to."""
    split = scorable_split(track.version, name, track.task, track.present_target())
    if track.pending:
        scorable_split(Version.objects.get(pk=track.target.version), name, track.task, track.target)
    return split


def _guard_splits_named(name: str, track: Track, actor: User | None) -> None:
    """In the track's version, and in the one that it is switching to."""
    for split in Split.objects.filter(name=name, version__in=(track.version_id, track.target.version)):
        guard_images(track.entries, split, actor)


def _put_on(split: Split, phase: Phase, track: Track) -> None:
    phase.split = split
    phase.scoring_key = ScoringConfig.of(track, split).key
    phase.scorer_version = SCORER_VERSION


def _require_sound_window(phase: Phase, data: PhaseInput) -> None:
    opens = given_or(data.opens_at, phase.opens_at)
    closes = given_or(data.closes_at, phase.closes_at)
    publishes = given_or(data.publish_at_close, phase.publish_at_close)
    if opens and closes and opens > closes:
        raise Refused("A phase must open before it closes.")
    if phase.published_at and closes != phase.closes_at:
        raise Denied("The private board is published, so the phase stays closed. Add another phase instead.")
    edited = (closes, publishes) != (phase.closes_at, phase.publish_at_close)
    if edited and publishes and not phase.published_at and closes and closes < timezone.now() - GRACE:
        raise Refused(
            f"{closes:%Y-%m-%d %H:%M %Z} has passed, so the private board would be published at once, and for good. "
            "Correct the closing time, or turn “Publish at close” off and publish it yourself."
        )


def _require_still_permanent(phase: Phase, split: Split, data: PhaseInput) -> None:
    if split.name != phase.split.name:
        raise Denied("A permanent phase keeps the split that its final board was ranked on.")
    if given_or(data.closes_at, phase.closes_at) != phase.closes_at or given_or(data.publish_at_close, False):
        raise Denied("A permanent phase has no deadline and no private board. You can pause it, or close it for good.")
    if given_or(data.total_quota, phase.total_quota) is None:
        raise Denied("A permanent phase needs a total quota, or in time a team could read out the public labels.")
