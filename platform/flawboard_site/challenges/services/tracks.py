"""A track's task, dataset version and scoring."""

from dataclasses import replace

import msgspec
from django.db import transaction

from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.metrics import Metric, plain_key, worst_slice_key
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.task import TASKS, Task
from flawboard_site.accounts.models import User
from flawboard_site.challenges import events, growth, snapshots
from flawboard_site.challenges.generation import Generation, check_generation, trains_alike
from flawboard_site.challenges.inputs import AnnouncementInput, NewPhaseInput, NewTrackInput, PhaseInput, TrackInput
from flawboard_site.challenges.missing_task import require_task
from flawboard_site.challenges.models import Challenge, SwitchTarget, Track
from flawboard_site.challenges.selectors import attachable_dataset, published_version
from flawboard_site.challenges.services import challenges, entries, overall, phases
from flawboard_site.challenges.services.editing import copy_given, given_or, record_changes
from flawboard_site.challenges.splits import scorable_split
from flawboard_site.datasets.models import Version
from flawboard_site.datasets.services.datasets import share_with
from flawboard_site.events.services import record
from flawboard_site.web.errors import Denied
from flawboard_site.web.inputs import UNSET, parse
from flawboard_site.web.slugs import require_free_slug, require_same_slug

TRACK_FIELDS = ("title", "description", "columns", "max_latency_ms")


@transaction.atomic
def add_track(challenge: Challenge, data: NewTrackInput, *, actor: User | None, admits_all: bool = False) -> Track:
    """`admits_all` is the organizer's word that registrations need no approval, even if the track runs models."""
    challenge.lock()
    task = TASKS[data.task]
    dataset = attachable_dataset(data.dataset, challenge, actor)
    version = published_version(dataset, data.version or None)
    require_free_slug(data.slug, challenge.tracks.all())
    track = Track(challenge=challenge, slug=data.slug, title=data.slug)
    target = _checked_target(track, task, version, data)
    scorable_split(version, version.ranked_split, task.name, target)
    track.generation = _checked_generation(track, task, data, actor)
    track.entries = entries.checked_entries(track, data, task, track.generation, version)
    if track.runs_models and not challenge.runs_models and not admits_all:
        entries.require_approvals(challenge, actor)
    copy_given(data, track, TRACK_FIELDS)
    _take_up(track, task, target)
    overall.keep_final_tracks(challenge)
    overall.require_score(track, target)
    track.save()
    share_with(dataset, challenge, actor)
    record_changes(events.TRACK_ADDED, track, before={}, after=snapshots.of_track(track, target), actor=actor)
    return track


@transaction.atomic
def edit_track(
    track: Track, data: TrackInput, *, actor: User | None, admits_all: bool = False, same_board: bool = False
) -> Track:
    """A change to what scores depend on takes effect once every entry has been rescored.

    While that goes on, a version, metric or options that are not given stay those that the track is switching to.

    A version with test images that the entries have not predicted on gets a track of its own, unless `same_board` is
    set. That track then takes the edit, and is returned.
    """
    if data.entries == Track.Entries.MODEL:
        track.challenge.lock()  # Its registrations may change.
    track.lock()
    require_same_slug(data.slug, track.slug)
    before = snapshots.of_track(track, track.target)
    task = require_task(given_or(data.task, track.task))
    generation = _checked_generation(track, task, data, actor)
    version = _wanted_version(track, data, actor)
    has_submissions = _has_submissions(track)
    if has_submissions:
        require_submissions_fit(track, task, version)
    target = _checked_target(track, task, version, data)
    moves = has_submissions and version.pk not in (track.version_id, track.target.version)
    if moves and not (same_board or track.runs_models) and growth.count_new_images(track, version, target):
        return _edit_successor(track, version, data, actor)
    taken = entries.checked_entries(track, data, task, generation, version)
    takes_models = taken == Track.Entries.MODEL
    if has_submissions and takes_models != track.runs_models:
        raise Denied("A track with submissions keeps its kind of entries. Add another track instead.")
    for phase in track.phases.select_related("split"):
        split = scorable_split(version, phase.split.name, task.name, target)
        if (split, taken) != (phase.split, track.entries):
            entries.guard_images(taken, split, actor)
    if takes_models and not track.challenge.runs_models and not admits_all:
        entries.require_approvals(track.challenge, actor)

    if not trains_alike(track.generation, generation):
        record(events.RECIPE_CHANGED, track, actor=actor)
    if has_submissions:
        _request_switch(track, target, actor)
    else:
        _take_up(track, task, target)
    overall.require_score(track, target)
    limit_changes = given_or(data.max_latency_ms, track.max_latency_ms) != track.max_latency_ms
    track.generation = generation
    track.entries = taken
    copy_given(data, track, TRACK_FIELDS)
    track.save()
    if limit_changes:
        entries.apply_latency_limit(track, actor)
    share_with(version.dataset, track.challenge, actor)
    record_changes(events.TRACK_EDITED, track, before=before, after=snapshots.of_track(track, target), actor=actor)
    if not has_submissions:
        for phase in track.phases.all():
            phases.edit_phase(phase, PhaseInput(), actor=actor)  # This moves it to the new version and scoring.
    return track


def _edit_successor(track: Track, version: Version, data: TrackInput, actor: User | None) -> Track:
    successor = growth.successor_of(track, version) or _add_successor(track, version, actor)
    title = UNSET if data.title == track.title else data.title
    return edit_track(successor, replace(data, slug=successor.slug, title=title, version=version.number), actor=actor)


def _add_successor(track: Track, version: Version, actor: User | None) -> Track:
    """With the same settings, and with those phases that have not ended. A permanent one belongs to its final board."""
    settings = snapshots.of_track(track, track.present_target())
    settings |= {"slug": growth.successor_slug(track, version), "title": growth.successor_title(track, version)}
    successor = add_track(track.challenge, parse(NewTrackInput, {**settings, "version": version.number}), actor=actor)
    for phase in track.phases.filter(published_at=None, permanent=False).select_related("split"):
        phases.add_phase(successor, parse(NewPhaseInput, snapshots.of_phase(phase)), actor=actor)
    _hand_over(track, successor, actor)
    return successor


def _hand_over(track: Track, successor: Track, actor: User | None) -> None:
    """With both tracks open, a team would have two quotas on the images that they share."""
    running = [phase for phase in track.phases.filter(permanent=False) if phase.state != "closed"]
    for phase in running:
        phases.edit_phase(phase, PhaseInput(paused=True), actor=actor)
    if running:
        slug = f"{track.challenge.slug}/{successor.slug}"
        body = (
            f"The test set has grown. `{track.slug}` keeps its board and is paused. "
            f"Download the data of [`{slug}`]({successor.get_absolute_url()}), and submit there."
        )
        news = AnnouncementInput(title=f"The track {track.slug} goes on as {successor.slug}", body=body)
        challenges.announce(track.challenge, news, actor=actor)


@transaction.atomic
def delete_track(track: Track, *, actor: User) -> None:
    track.lock()
    for phase in track.phases.all():
        phases.require_no_submissions(phase)
    overall.require_not_named(track)
    record_changes(events.TRACK_DELETED, track, before=snapshots.of_track(track, track.target), after={}, actor=actor)
    track.delete()


def _has_submissions(track: Track) -> bool:
    """If it has none, its phases stay locked, so that the first cannot arrive under the scoring that is going."""
    with_submissions = track.phases.filter(submissions__isnull=False)
    if with_submissions.exists():
        return True
    for phase in track.phases.all():
        phase.lock()
    return with_submissions.exists()


def _wanted_version(track: Track, data: TrackInput, actor: User | None) -> Version:
    present = track.version
    slug = given_or(data.dataset, present.dataset.slug)
    if slug == present.dataset.slug and data.version is UNSET:
        return Version.objects.get(pk=track.target.version)
    if slug == present.dataset.slug and data.version == present.number:
        return present
    return published_version(attachable_dataset(slug, track.challenge, actor), data.version or None)


def require_submissions_fit(track: Track, task: Task, version: Version) -> None:
    if task.name != track.task or version.dataset_id != track.version.dataset_id:
        raise Denied("A track with submissions keeps its task and its dataset. Add another track instead.")
    renumbered = [] if task.one_class else version.renumbered_since(track.version)
    if renumbered:
        raise Denied(
            f"Version {version.number} gives {some(renumbered)} another index, so this track's entries would be "
            "misread. Add another track, or import a version that keeps its classes without labels."
        )


def _checked_generation(track: Track, task: Task, data: TrackInput, actor: User | None) -> Generation | None:
    if data.generation is UNSET:
        present: Generation | None = track.generation
        return present
    return check_generation(data.generation, task.name, admin=actor is None or actor.is_admin)


def _checked_target(track: Track, task: Task, version: Version, data: TrackInput) -> SwitchTarget:
    """What is not given stays as it is, or with another task, goes back to that task's default."""
    same_task = task.name == track.task
    metric = given_or(data.metric, track.target.metric if same_task else "") or task.default_metric.key
    metric = plain_key(metric)
    options = task.options(given_or(data.options, track.target.options if same_task else {}))
    if unknown := set(options.subsets) - {subset.name for subset in version.subsets}:
        raise Refused(f"The dataset has no subset called {some(sorted(unknown))}.")
    metrics = task.metrics(version.subsets, options.worst_slice)
    if options.mean_rank_of:
        metric = _checked_mean_rank(options, metric, bool(data.metric), task, metrics)
    ranks_already = same_task and metric == plain_key(track.metric)  # An earlier release may have allowed it.
    if not (ranks_already and metric in metrics):
        _require_ranks(metric, task, metrics)
    if options.worst_slice:
        if not metrics[metric].ranks:
            raise Refused(f"“{brief(metric)}” cannot rank by its worst slice. Choose another metric.")
        metric = worst_slice_key(metric)
    if unknown := set(data.columns or ()) - set(metrics):
        raise Refused(f"There is no metric called {some(unknown)}. Choose from: {some(metrics, 40)}.")
    as_stored = msgspec.json.decode(msgspec.json.encode(options))  # As the database will give them back.
    return SwitchTarget(version.pk, metric, as_stored)


def _require_ranks(key: str, task: Task, metrics: dict[str, Metric]) -> None:
    if key not in metrics or not metrics[key].ranks:
        why = "a trivial file could win it" if key in metrics else f"the {task.name} task has no such metric"
        choices = some((other for other in metrics if metrics[other].ranks and other == plain_key(other)), 20)
        raise Refused(f"“{brief(key)}” cannot rank: {why}. Choose from: {choices}.")


def _checked_mean_rank(options: Options, metric: str, is_given: bool, task: Task, metrics: dict[str, Metric]) -> str:
    """The metric that picks each team's entry, which is one of those whose ranks are averaged."""
    keys = options.mean_rank_of
    if len(keys) < 2 or len(set(keys)) < len(keys):
        raise Refused("A mean rank needs two or more metrics, each named once.")
    if options.worst_slice:
        raise Refused("A track ranks either by its worst slice or by a mean rank. Leave one of them out.")
    for key in keys:
        _require_ranks(key, task, metrics)
    if metric not in keys and is_given:
        raise Refused(f"The ranking metric picks each team's entry, so make it one of: {some(keys, 20)}.")
    return metric if metric in keys else keys[0]


def _take_up(track: Track, task: Task, target: SwitchTarget) -> None:
    """With no submissions to rescore, there is nothing to wait for."""
    track.task = task.name
    track.version_id = target.version
    track.metric = target.metric
    track.options = target.options
    track.pending = None


def _request_switch(track: Track, target: SwitchTarget, actor: User | None) -> None:
    scores_differently = (target.metric, target.options) != (track.metric, track.options)
    if scores_differently and track.phases.filter(published_at__isnull=False).exists():
        raise Denied(
            "A final board is published, so the track keeps its metric and options. Add another track instead."
        )
    if not target.has_settings_of(track.target):
        record(events.SWITCH_REQUESTED, events.SwitchRequest(track, target, actor), actor=actor)
