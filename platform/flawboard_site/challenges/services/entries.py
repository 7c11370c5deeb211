"""What teams submit to a track, and what follows where that is a model."""

from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.task import Task
from flawboard_site.accounts.models import User
from flawboard_site.challenges import events
from flawboard_site.challenges.generation import Generation
from flawboard_site.challenges.inputs import TrackInput
from flawboard_site.challenges.models import Challenge, Track
from flawboard_site.challenges.services.editing import given_or
from flawboard_site.challenges.splits import split_to_try_on
from flawboard_site.datasets.models import Split, Version
from flawboard_site.datasets.services import withholding
from flawboard_site.events.changes import Change
from flawboard_site.events.services import record
from flawboard_site.web.errors import Denied

Entries = Track.Entries


def checked_entries(track: Track, data: TrackInput, task: Task, generation: Generation | None, version: Version) -> str:
    """A fixed recipe is enough to ask for training sets, and taking it away is enough to stop."""
    entries = given_or(data.entries, track.entries)
    if generation and entries == Entries.MODEL:
        raise Refused("A track takes models, or training sets for a fixed recipe, but not both.")
    if generation and track.generation and entries == Entries.PREDICTIONS:
        raise Refused("To take predictions again, take the fixed recipe away too.")
    if generation:
        entries = Entries.TRAINING_SET
    elif entries == Entries.TRAINING_SET == track.entries:
        entries = Entries.PREDICTIONS
    elif entries == Entries.TRAINING_SET:
        raise Refused("A track of training sets needs a fixed recipe. Choose one under data generation.")
    if entries != Entries.MODEL and given_or(data.max_latency_ms, track.max_latency_ms) is not None:
        raise Refused("Only a track of models can have a latency limit, since only models are timed.")
    if entries == Entries.MODEL and not task.writer:
        raise Refused(f"The {task.name} task cannot take models, since it does not say what one must return.")
    if entries == Entries.MODEL and split_to_try_on(version) is None:
        raise Refused(f"A model is first tried on open images, and version {version.number} has no open split.")
    return entries


def guard_images(entries: str, split: Split, actor: User | None) -> None:
    """Before a phase of a track that takes such entries is put on that split."""
    if entries == Entries.MODEL:
        withholding.mark(split, actor)
    elif split.withheld and Track(entries=entries).submission_kind.hands_out_images:
        raise Denied(
            f"The images of `{split.name}` are withheld for a track that runs models, so teams could not predict on "
            "them. Let this track take models too, or have the dataset's owner lift the mark on the version's page."
        )


def require_approvals(challenge: Challenge, actor: User | None) -> None:
    """With its first track of models. They share the kernel of the site's workers, so not just anyone may run one."""
    if not challenge.needs_approval:
        challenge.needs_approval = True
        challenge.save(update_fields=["needs_approval"])
        record(events.CHALLENGE_EDITED, challenge, actor=actor, changes=[Change.of("needs_approval", False, True)])
    record(events.APPROVAL_REQUIRED, challenge, actor=actor)


def apply_latency_limit(track: Track, actor: User | None) -> None:
    """After the track was saved with another."""
    for phase in track.phases.all():
        phase.lock()
        if phase.published_at:
            raise Denied("A final board is published, so the track keeps its latency limit.")
        record(events.LATENCY_LIMIT_CHANGED, phase, actor=actor)
