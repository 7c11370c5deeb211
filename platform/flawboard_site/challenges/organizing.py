"""Creating and changing challenges, tracks and phases. Forms, the API and configuration files all come here."""

from collections.abc import Mapping
from typing import Any

import msgspec
from django.db import models, transaction
from django.db.models import Q
from django.utils import timezone

from flawboard_eval import SCORER_VERSION
from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.metrics import DEFECTIVE, GOOD, LOCATED
from flawboard_eval.scoring.task import TASKS
from flawboard_site.accounts.selectors import user_named
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import may_attach
from flawboard_site.challenges.exposure import DEFAULT_DAILY_QUOTA
from flawboard_site.challenges.generation import check_generation, trains_alike
from flawboard_site.challenges.models import GRACE, Challenge, Page, Phase, Reported, SwitchTarget, Track
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.challenges.splits import serves
from flawboard_site.datasets.access import visible_datasets
from flawboard_site.datasets.models import Dataset, Split, Version
from flawboard_site.leaderboards import standings
from flawboard_site.submissions import switches
from flawboard_site.submissions.models import Submission
from flawboard_site.web.errors import Denied, Forbidden

RESERVED = ("new", "apply", "from-preset")  # They are pages' addresses.
KINDS_OF_IMAGE = {
    GOOD: Q(defective=False),
    DEFECTIVE: Q(defective=True),
    LOCATED: Q(traits__contains=" border ") | Q(traits__contains=" interior "),
}


def updated[Row: models.Model](row: Row, values: Mapping[str, Any], siblings: Any = None) -> Row:
    """Save the values on a row. Its slug must be free among its `siblings`, and never changes: scripts rely on it."""
    slug = values.get("slug")
    if row.pk and slug not in (None, getattr(row, "slug", None)):
        raise Refused("A slug cannot be changed, because links and scripts rely on it.")
    if not row.pk and slug and (slug in RESERVED or siblings.filter(slug__iexact=slug).exists()):
        raise Denied(f"The name “{slug}” is taken, whatever its letter case. Choose another.")
    for name, value in {**({"title": slug} if slug and not row.pk else {}), **values}.items():
        setattr(row, name, value)
    row.save()
    return row


@transaction.atomic
def save_challenge(viewer: Viewer, challenge: Challenge | None, values: Mapping[str, Any]) -> Challenge:
    values = dict(values)
    names = values.pop("organizers", None)
    if challenge is None:
        if not viewer.require_user().may_organize:
            raise Forbidden("Only organizers create challenges. An administrator can make you one.")
        challenge = updated(Challenge(), values, Challenge.objects)
        challenge.organizers.add(viewer.require_user(), *map(user_named, names or ()))
        return challenge
    if names is not None:
        if not names and not viewer.is_admin:
            raise Refused("A challenge needs at least one organizer.")
        challenge.organizers.set(map(user_named, names))
    return updated(challenge, values)


def save_page(challenge: Challenge, page: Page | None, values: Mapping[str, Any]) -> Page:
    return updated(page or Page(challenge=challenge), values, challenge.pages)


def _version(viewer: Viewer, challenge: Challenge, slug: str, number: int | None) -> Version:
    dataset = visible_datasets(viewer).filter(slug=slug).first()
    if dataset is None or not may_attach(viewer, dataset, challenge):
        raise Forbidden(f"You own no dataset called “{brief(slug)}”, and no owner has shared one with this challenge.")
    return published_version(dataset, number)


def published_version(dataset: Dataset, number: int | None = None) -> Version:
    versions = dataset.versions.filter(status=Version.Status.PUBLISHED).order_by("number")
    if version := (versions.filter(number=number) if number else versions).last():
        return version
    raise Refused(f"{dataset.slug} has no published version{f' {number}' if number else ''}.")


def save_track(viewer: Viewer, challenge: Challenge, track: Track | None, values: Mapping[str, Any]) -> Track:
    values = dict(values)
    slug, number = values.pop("dataset", None), values.pop("version", None)
    if "generation" in values:
        values["generation"] = check_generation(
            values["generation"], values.get("task") or (track.task if track else ""), viewer
        )
    if track and slug in (None, track.version.dataset.slug) and number in (None, track.version.number):
        return set_up_track(track, track.version if number else None, values)
    version = _version(viewer, challenge, slug or (track.version.dataset.slug if track else ""), number)
    return set_up_track(track or Track(challenge=challenge), version, values)


@transaction.atomic
def set_up_track(track: Track, version: Version | None, values: Mapping[str, Any]) -> Track:
    """A change to what scores depend on takes effect once every entry has been rescored.

    While that goes on, a version, metric or options that are not given stay those that the track is switching to.
    """
    values = dict(values)
    if track.pk:
        track.lock()
    target = track.target
    version = version or Version.objects.get(pk=target.version)
    has_entries = bool(track.pk) and track.phases.filter(submissions__isnull=False).exists()
    task = TASKS[values.pop("task", track.task)]
    if has_entries and (task.name != track.task or version.dataset_id != track.version.dataset_id):
        raise Denied("A track with submissions keeps its task and its dataset. Add another track instead.")
    if has_entries and not task.one_class and (renumbered := version.renumbered_since(track.version)):
        raise Denied(
            f"Version {version.number} gives {some(renumbered)} another index, so this track's entries would be "
            "misread. Add another track, or import a version that keeps its classes without labels."
        )
    same_recipe = trains_alike(track.generation, values.get("generation", track.generation))
    counted = (*Submission.PENDING, Submission.Status.SCORED)
    if has_entries and not same_recipe and track.phases.filter(submissions__status__in=counted).exists():
        raise Denied("A track with scored or waiting submissions keeps its fixed recipe. Add another track instead.")
    same_task = task.name == track.task
    metrics = task.metrics(version.subsets)
    metric = values.pop("metric", target.metric if same_task else "") or task.default_metric.key
    options = msgspec.to_builtins(task.options(values.pop("options", target.options if same_task else {})))
    options = msgspec.json.decode(msgspec.json.encode(options))  # As the database will give them back.
    if unknown := set(options.get("subsets", ())) - {subset.name for subset in version.subsets}:
        raise Refused(f"The dataset has no subset called {some(sorted(unknown))}.")
    kept = bool(track.pk) and same_task and metric == track.metric  # An earlier release may have allowed it.
    if metric not in metrics or not (metrics[metric].ranks or kept):
        why = "a trivial file could win it" if metric in metrics else f"the {task.name} task has no such metric"
        raise Refused(
            f"“{brief(metric)}” cannot rank: {why}. Choose from: {some((k for k in metrics if metrics[k].ranks), 20)}."
        )
    if unknown := set(values.get("columns", ())) - set(metrics):
        raise Refused(f"There is no metric called {some(unknown)}. Choose from: {some(metrics, 40)}.")
    names = {phase.split.name for phase in track.phases.all()} if track.pk else {version.ranked_split}
    splits = {name: _scorable_split(version, name, task.name, metric) for name in names}
    version.dataset.challenges.add(track.challenge)
    scoring = {"metric": metric, "options": options}
    if not has_entries:
        updated(
            track, values | scoring | {"task": task.name, "version": version, "pending": None}, track.challenge.tracks
        )
        for phase in track.phases.all():
            save_phase(track, phase, {"split": splits[phase.split.name].name})
        return track
    if (metric, options) != (track.metric, track.options) and track.phases.filter(published_at__isnull=False).exists():
        raise Denied(
            "A final board is published, so the track keeps its metric and options. Add another track instead."
        )
    switches.request(track, SwitchTarget(version.pk, metric, options))
    return updated(track, values)


def _scorable_split(version: Version, name: str, task: str, metric: str) -> Split:
    splits = {split.name: split for split in version.splits.exclude(access=Split.Access.UNLABELLED)}
    if name not in splits:
        raise Refused(f"Version {version.number} has no labelled split “{brief(name)}”. It has: {some(splits)}.")
    if not serves(splits[name], task):
        possible = some(other for other in TASKS if serves(splits[name], other)) or "none"
        raise Refused(f"The {task} task needs {TASKS[task].needs}, which `{name}` lacks. It can serve: {possible}.")
    ranking = TASKS[task].metrics(version.subsets)[metric]
    for kind in ranking.needs:
        if not splits[name].images.filter(KINDS_OF_IMAGE[kind], part=PUBLIC).exists():
            raise Refused(f"{ranking.label} cannot rank: it needs {kind}, and the public part of `{name}` has none.")
    return splits[name]


@transaction.atomic
def save_phase(track: Track, phase: Phase | None, values: Mapping[str, Any]) -> Phase:
    values = dict(values)
    track.lock()  # So that a switch cannot pass this phase by.
    if phase:
        phase.lock()
    name = values.get("split") or (phase.split.name if phase else track.version.ranked_split)
    split = _scorable_split(track.version, name, track.task, track.metric)
    if track.pending:
        target = track.target
        _scorable_split(Version.objects.get(pk=target.version), name, track.task, target.metric)
    if phase is None or not phase.submissions.exists():
        values |= {"split": split, "scoring_key": ScoringConfig.of(track, split).key, "scorer_version": SCORER_VERSION}
    elif split == phase.split:
        values.pop("split", None)
    else:
        raise Denied("A phase with submissions keeps its split. Add another phase instead.")
    if phase and split.secret and not phase.split.secret and phase.daily_quota is None:
        values.setdefault("daily_quota", DEFAULT_DAILY_QUOTA)
    phase = phase or Phase(track=track, daily_quota=DEFAULT_DAILY_QUOTA if split.secret else None)
    _require_sound_window(phase, values)
    refinals = phase.pk and values.get("final_entries", phase.final_entries) != phase.final_entries
    if refinals and phase.published_at:
        raise Denied("The private board is published, so the number of final entries is fixed.")
    updated(phase, values, track.phases)
    if refinals:
        standings.rebuild(phase)
    return phase


def _require_sound_window(phase: Phase, values: Mapping[str, Any]) -> None:
    opens, closes, publishes = (
        values.get(name, getattr(phase, name)) for name in ("opens_at", "closes_at", "publish_at_close")
    )
    if opens and closes and opens > closes:
        raise Refused("A phase must open before it closes.")
    if phase.published_at and closes != phase.closes_at:
        raise Denied("The private board is published, so the phase stays closed. Add another phase instead.")
    edited = (closes, publishes) != (phase.closes_at, phase.publish_at_close)
    if edited and publishes and not phase.published_at and closes and closes < timezone.now() - GRACE:
        raise Refused(
            f"{closes:%Y-%m-%d %H:%M %Z} has passed, so the private board would be published at once, and for good. "
            "Correct `closes_at`, or turn `publish_at_close` off and publish it yourself."
        )


@transaction.atomic
def remove(part: Track | Phase) -> None:
    phases = part.phases.all() if isinstance(part, Track) else Phase.objects.filter(pk=part.pk)
    if phases.filter(submissions__isnull=False).exists():
        raise Denied("It has submissions, so it stays. Close it instead.")
    part.delete()


def add_reported(track: Track, values: Mapping[str, Any]) -> Reported:
    if unknown := [key for key in values["metrics"] if key not in track.metrics]:
        raise Refused(f"There is no metric called {some(unknown)}. Choose from: {some(track.metrics, 40)}.")
    for key, value in values["metrics"].items():
        if not (metric := track.metrics[key]).lowest <= value <= metric.highest:
            raise Refused(f"{key} runs from {metric.lowest:g} to {metric.highest:g}. Divide a percentage by 100.")
    return track.reported.create(**values)


@transaction.atomic
def share(dataset: Dataset, challenges: list[Challenge]) -> None:
    """Say which challenges may use a dataset. Their organizers then see its hidden labels."""
    using = Challenge.objects.filter(tracks__version__dataset=dataset).exclude(pk__in=[one.pk for one in challenges])
    if slugs := list(using.values_list("slug", flat=True).distinct()):
        raise Denied(f"{some(slugs)} still has a track on this dataset.")
    dataset.challenges.set(challenges)
