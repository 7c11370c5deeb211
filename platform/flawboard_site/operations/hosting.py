"""From a folder to an open challenge in one step, for someone with a shell on the server."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_slug
from django.db import transaction
from django.urls import reverse

from flawboard_eval.datasets.audit.descriptors import Descriptor
from flawboard_eval.progress import Progress
from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.models import User
from flawboard_site.challenges import events
from flawboard_site.challenges.inputs import NewChallengeInput, NewPhaseInput, NewTrackInput
from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.challenges.services import challenges, phases, tracks
from flawboard_site.datasets.models import Dataset, Version
from flawboard_site.datasets.plans import GivenOptions
from flawboard_site.datasets.services import datasets, imports, versions
from flawboard_site.events.services import record
from flawboard_site.web.errors import Denied
from flawboard_site.web.inputs import UNSET, Maybe
from flawboard_site.web.slugs import RESERVED_SLUGS, require_free_slug


@dataclass(frozen=True)
class Name:
    challenge: str
    track: str

    @property
    def dataset(self) -> str:
        """What a folder that is hosted under this name is called."""
        return self.challenge if self.challenge == self.track else f"{self.challenge}-{self.track}"[:50]


@contextmanager
def reserve_name(name: str) -> Iterator[Name]:
    """Keep `challenge` or `challenge/track` from other commands. Each would take the other's import for a leftover."""
    challenge, _, track = name.partition("/")
    wanted = Name(challenge, track or challenge)
    _require_slug(wanted.challenge, name)
    _require_slug(wanted.track, name)
    with _lock_file(f"host-{wanted.dataset.lower()}").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Denied(f"Another command is hosting {name} just now. Wait for it, or choose another name.") from None
        existing = Challenge.objects.filter(slug=challenge).first()
        if existing is None:
            require_free_slug(challenge, Challenge.objects.all())
        elif not track or existing.tracks.filter(slug=track).exists():
            raise Denied(f"{name} is hosted already. Choose another name, or add a track to it as {challenge}/TRACK.")
        yield wanted


def _require_slug(slug: str, name: str) -> None:
    try:
        validate_slug(slug)
    except ValidationError as error:
        raise Refused(
            f"“{brief(name)}” will not do as a name. Use letters, digits, hyphens and underscores."
        ) from error
    if len(slug) > 50 or slug in RESERVED_SLUGS:
        raise Refused(f"“{brief(slug)}” is reserved or too long. Choose another name.")


def _lock_file(name: str) -> Path:
    folder = Path(settings.DATA, "locks")
    folder.mkdir(0o700, exist_ok=True)
    return folder / name


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Two tracks of one new challenge would both create it."""
    with _lock_file("open-track").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def visibility_for(challenge_slug: str, wanted: str | None) -> str:
    """A new challenge is public unless another visibility is wanted. One that exists keeps its own."""
    if wanted and wanted not in Challenge.Visibility.values:
        raise Refused(f"“{brief(wanted)}” is not a visibility. Choose one of: {some(Challenge.Visibility.values)}.")
    present = Challenge.objects.filter(slug=challenge_slug).values_list("visibility", flat=True).first()
    if present and wanted and wanted != present:
        raise Denied(
            f"The visibility of {challenge_slug} is {present}, and holds for all of its tracks. "
            "Leave --visibility out, or first change it under Manage."
        )
    return present or wanted or Challenge.Visibility.PUBLIC


def dataset_named(slug: str) -> Dataset:
    if dataset := Dataset.objects.filter(slug=slug).first():
        return dataset
    raise Refused(f"There is no dataset called {brief(slug)}.")


def import_dataset(
    slug: str,
    path: Path,
    labels: Path | None,
    plan: GivenOptions,
    descriptor: Descriptor,
    progress: Progress,
    metadata: Path | None = None,
) -> Version:
    """A new dataset's first version, ready or blocked. One that a killed or refused attempt left behind is replaced."""
    dataset = Dataset.objects.filter(slug=slug).first() or datasets.create_dataset(slug, {}, actor=None)
    if dataset.versions.filter(status=Version.Status.PUBLISHED).exists() or dataset.owners.exists():
        raise Denied(f"There is a dataset called {slug} already. Use it with --dataset {slug}, or choose another name.")
    for draft in dataset.versions.all():
        versions.discard(draft)
    try:
        version = versions.create_draft(
            dataset, path.absolute(), labels and labels.absolute(), plan, metadata=metadata and metadata.absolute()
        )
        imports.run(version, descriptor, progress)
    except Refused:
        abandon(dataset)
        raise
    return version


def abandon(dataset: Dataset) -> None:
    for draft in dataset.versions.all():
        versions.discard(draft)
    dataset.delete()


@dataclass(frozen=True, kw_only=True)
class HostedTrack:
    """What is not given gets the default that it has on the site."""

    slug: str
    task: str
    title: Maybe[str] = UNSET
    metric: str = ""
    entries: Maybe[str] = UNSET
    max_latency_ms: float | None = None
    daily_quota: Maybe[int | None] = UNSET


@_one_at_a_time()
@transaction.atomic
def open_track(
    version: Version,
    challenge_slug: str,
    wanted: HostedTrack,
    owner: User | None,
    visibility: str = Challenge.Visibility.PUBLIC,
) -> Track:
    """Publish the version if it is a draft, and put a track with one open phase on it."""
    if version.status != Version.Status.PUBLISHED:
        versions.publish(version)
        if owner:
            datasets.add_owner(version.dataset, owner, actor=None)
    challenge = Challenge.objects.filter(slug=challenge_slug).first()
    if challenge is None:
        organizers = [owner.username] if owner else []
        new_challenge = NewChallengeInput(slug=challenge_slug, visibility=visibility, organizers=organizers)
        challenge = challenges.create_challenge(new_challenge, actor=None)
    new_track = NewTrackInput(
        slug=wanted.slug,
        title=wanted.title,
        task=wanted.task,
        dataset=version.dataset.slug,
        version=version.number,
        metric=wanted.metric,
        entries=wanted.entries,
        max_latency_ms=wanted.max_latency_ms,
    )
    track = tracks.add_track(challenge, new_track, actor=None)
    phases.add_phase(track, NewPhaseInput(slug="main", title="Main phase", daily_quota=wanted.daily_quota), actor=None)
    record(events.TRACK_HOSTED, track, actor=None, details={"dataset": version.dataset.slug})
    return track


def sole_organizer() -> User | None:
    """Where a site has just one, what is hosted on it can only be theirs."""
    organizers = list(User.objects.filter(is_organizer=True)[:2])
    return organizers[0] if len(organizers) == 1 else None


def who_sees_what(phase: Phase) -> list[str]:
    """One sentence each for the board, the open splits and the phase's hidden split."""
    challenge, version = phase.track.challenge, phase.track.version
    link = reverse("accept_invitation", args=[challenge.invitation])
    audience = {
        Challenge.Visibility.PUBLIC.value: "anyone who can reach the site, without logging in",
        Challenge.Visibility.DRAFT.value: "its organizers only, until its visibility is changed under Manage",
    }.get(challenge.visibility, f"people who have joined through the invitation link {link}")
    sealed = " Teams do not see one another." if challenge.visibility == Challenge.Visibility.SEALED else ""
    lines = [f"The challenge and its board: {audience}.{sealed}"]
    if names := [split.name for split in version.splits.all() if not (split.secret or split.withheld)]:
        terms = ", once they have logged in and accepted the dataset's terms" if version.dataset.terms else ""
        lines.append(f"The images and any labels of {', '.join(names)}: the same people{terms}.")
    if phase.split.withheld:
        lines.append(f"The images of {phase.split.name}: its organizers only. They are withheld, on every track.")
    elif phase.split.secret:
        lines.append(f"The images of {phase.split.name}: those of them who have logged in and joined the challenge.")
    if phase.track.runs_models and challenge.needs_approval:
        lines.append("Who may enter a model: users added with `flawboard user add`, and those whom you approve.")
    if phase.split.secret:
        lines.append(f"The labels of {phase.split.name}, and the private board: its organizers only.")
    others = Challenge.objects.filter(tracks__version__dataset=version.dataset).exclude(pk=challenge.pk).distinct()
    which = "open " if phase.split.withheld else ""
    for other in others.exclude(visibility=Challenge.Visibility.DRAFT).order_by("slug"):
        lines.append(
            f"The {other.visibility} challenge {other.slug} uses this dataset too, and hands out its {which}images."
        )
    return lines
