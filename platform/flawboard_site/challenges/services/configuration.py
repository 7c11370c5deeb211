"""Making a challenge what a configuration file says."""

from dataclasses import dataclass, replace

import msgspec
from django.db import transaction
from django.db.models import Max, Q

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import events
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.configuration import ChallengeFile, TrackFile, read_preset
from flawboard_site.challenges.inputs import ChallengeInput
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.challenges.services import challenges, phases, registration_form, reported, tracks
from flawboard_site.challenges.services.line import describe_line
from flawboard_site.events.models import Event
from flawboard_site.events.services import record
from flawboard_site.web import agreements
from flawboard_site.web.errors import TextChanged
from flawboard_site.web.inputs import UNSET


@dataclass(frozen=True)
class Outcome:
    """What a file does to its challenge."""

    challenge: Challenge
    is_new: bool
    steps: list[Event]  # As the audit logs tell them, the earliest first.

    @property
    def digest(self) -> str:
        steps = [(step.kind, step.details, step.changes) for step in self.steps]
        return agreements.digest_of(msgspec.json.encode([self.challenge.slug, steps], order="sorted").decode())


@transaction.atomic
def apply(file: ChallengeFile, viewer: Viewer, digest: str = "") -> Outcome:
    """Create or update, by slug, all or nothing. Pages, tracks and phases that the file leaves out stay as they are.

    Each part that changes gets its own line in the audit log, and one more line says that a file did it. With the
    `digest` of a preview, it makes those very changes or none.
    """
    actor = viewer.require_user()
    existing = Challenge.objects.filter(slug=file.slug).first()
    last_before = Event.objects.aggregate(last=Max("pk", default=0))["last"]
    if existing and organizes(viewer, existing):
        _refuse_inherited_waiver(existing, file)
        challenge = challenges.edit_challenge(existing, replace(file, overall=UNSET), actor=actor)
    else:
        challenge = challenges.create_challenge(replace(file, overall=UNSET), actor=actor)
    _apply_parts(challenge, file, actor)
    challenges.edit_challenge(challenge, ChallengeInput(overall=file.overall), actor=actor)  # It names the tracks.
    about_challenge = Q(challenge=challenge) | Q(details__challenge=challenge.slug)  # The latter shares a dataset.
    steps = Event.objects.filter(about_challenge, pk__gt=last_before, actor=actor, audited=True)
    outcome = Outcome(challenge, existing is None, list(steps.order_by("pk")))
    if digest and digest != outcome.digest:
        raise TextChanged("The file or the challenge has changed since the preview. Look at the changes again.")
    if outcome.steps:
        record(events.CONFIGURATION_APPLIED, challenge, actor=actor)
    return outcome


def _refuse_inherited_waiver(challenge: Challenge, file: ChallengeFile) -> None:
    """An exported file says `needs_approval: false` of its own accord, which is no word that anyone may run code."""
    gains_models = not challenge.runs_models and any(track.entries == Track.Entries.MODEL for track in file.tracks)
    if gains_models and file.needs_approval is False:
        raise Refused(
            "A track of models runs its teams' code, so add the first one with `needs_approval: true`. "
            "To do without approvals, turn them off afterwards."
        )


@transaction.atomic
def preview(file: ChallengeFile, viewer: Viewer) -> Outcome:
    """The file is applied and then undone, so the preview and its refusals are those of the real thing."""
    outcome = apply(file, viewer)
    transaction.set_rollback(True)
    return outcome


@transaction.atomic
def create_from_preset(preset: str, *, slug: str, dataset: str, actor: User) -> Challenge:
    file = read_preset(preset, slug=slug, dataset=dataset)
    challenge = challenges.create_challenge(file, actor=actor)
    _apply_parts(challenge, file, actor)
    record(events.preset_used(preset), challenge, actor=actor)
    return challenge


def _apply_parts(challenge: Challenge, file: ChallengeFile, actor: User) -> None:
    for page_data in file.pages:
        if page := challenge.pages.filter(slug=page_data.slug).first():
            challenges.edit_page(page, page_data, actor=actor)
        else:
            challenges.add_page(challenge, page_data, actor=actor)
    for question_data in file.registration_questions:
        if question := challenge.registration_questions.filter(slug=question_data.slug).first():
            registration_form.edit_question(question, question_data, actor=actor)
        else:
            registration_form.add_question(challenge, question_data, actor=actor)
    for track_data in file.tracks:
        try:
            _apply_track(challenge, track_data, actor, admits_all=file.needs_approval is False)
        except Refused as error:
            raise type(error)(f"Track {track_data.slug}: {error}") from error


def _apply_track(challenge: Challenge, data: TrackFile, actor: User, admits_all: bool) -> None:
    if track := challenge.tracks.filter(slug=data.slug).first():
        track = tracks.edit_track(track, data, actor=actor, admits_all=admits_all)
    else:
        track = tracks.add_track(challenge, data, actor=actor, admits_all=admits_all)
    for phase_data in data.phases:
        if phase := track.phases.filter(slug=phase_data.slug).first():
            phases.edit_phase(phase, phase_data, actor=actor)
        else:
            phases.add_phase(track, phase_data, actor=actor)
    if data.reported is not None:
        reported.replace_reported(track, data.reported, actor=actor)
    if data.line:
        describe_line(track, data.line, actor=actor)
