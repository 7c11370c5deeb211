"""Making a challenge what a configuration file says."""

from django.db import transaction

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import events
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.configuration import ChallengeFile, TrackFile, read_preset
from flawboard_site.challenges.models import Challenge
from flawboard_site.challenges.services import challenges, phases, reported, tracks
from flawboard_site.events.services import record


@transaction.atomic
def apply(file: ChallengeFile, viewer: Viewer) -> Challenge:
    """Create or update, by slug, all or nothing. Pages, tracks and phases that the file leaves out stay as they are.

    Each part that changes gets its own line in the audit log, and one more line says that a file did it.
    """
    actor = viewer.require_user()
    challenge = Challenge.objects.filter(slug=file.slug).first()
    if challenge and organizes(viewer, challenge):
        logged_before = _count_deeds(challenge, actor)
        challenges.edit_challenge(challenge, file, actor=actor)
    else:
        logged_before = 0
        challenge = challenges.create_challenge(file, actor=actor)
    _apply_parts(challenge, file, actor)
    if _count_deeds(challenge, actor) > logged_before:
        record(events.CONFIGURATION_APPLIED, challenge, actor=actor)
    return challenge


@transaction.atomic
def create_from_preset(preset: str, *, slug: str, dataset: str, actor: User) -> Challenge:
    file = read_preset(preset, slug=slug, dataset=dataset)
    challenge = challenges.create_challenge(file, actor=actor)
    _apply_parts(challenge, file, actor)
    record(events.preset_used(preset), challenge, actor=actor)
    return challenge


def _count_deeds(challenge: Challenge, actor: User) -> int:
    return challenge.events.filter(actor=actor, audited=True).count()


def _apply_parts(challenge: Challenge, file: ChallengeFile, actor: User) -> None:
    for page_data in file.pages:
        if page := challenge.pages.filter(slug=page_data.slug).first():
            challenges.edit_page(page, page_data, actor=actor)
        else:
            challenges.add_page(challenge, page_data, actor=actor)
    for track_data in file.tracks:
        try:
            _apply_track(challenge, track_data, actor, admits_all=file.needs_approval is False)
        except Refused as error:
            raise type(error)(f"Track {track_data.slug}: {error}") from error


def _apply_track(challenge: Challenge, data: TrackFile, actor: User, admits_all: bool) -> None:
    if track := challenge.tracks.filter(slug=data.slug).first():
        tracks.edit_track(track, data, actor=actor, admits_all=admits_all)
    else:
        track = tracks.add_track(challenge, data, actor=actor, admits_all=admits_all)
    for phase_data in data.phases:
        if phase := track.phases.filter(slug=phase_data.slug).first():
            phases.edit_phase(phase, phase_data, actor=actor)
        else:
            phases.add_phase(track, phase_data, actor=actor)
    if data.reported is not None:
        reported.replace_reported(track, data.reported, actor=actor)
