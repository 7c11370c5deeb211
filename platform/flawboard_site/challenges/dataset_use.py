"""What the use of a dataset in challenges means for who sees it. This is `datasets.use.DatasetUse`."""

from collections.abc import Collection, Iterable
from functools import partial

from django.db.models import Q, QuerySet
from django.utils import timezone

from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges import events
from flawboard_site.challenges.access import organized_ids, participation_refusal, registrations_of, visible_challenges
from flawboard_site.challenges.models import ENDED, Challenge, Phase, Track
from flawboard_site.datasets import events as dataset_events
from flawboard_site.datasets.access import owns
from flawboard_site.datasets.models import Dataset, Split
from flawboard_site.datasets.use import HidingPhase
from flawboard_site.events.services import record
from flawboard_site.events.types import EventType, Handler
from flawboard_site.web.errors import Denied, LoginNeeded, NotOpenYet

UNSEEN = "a phase of a challenge that you cannot see"


class UseInChallenges:
    def entrusted_dataset_ids(self, viewer: Viewer) -> set[int]:
        return set(Dataset.objects.filter(challenges__in=organized_ids(viewer)).values_list("id", flat=True))

    def versions_in_sight(self, viewer: Viewer) -> Q:
        tracks = Track.objects.filter(challenge__in=visible_challenges(viewer))
        return Q(pk__in=tracks.values("version"))

    def hidden_images_refusal(self, viewer: Viewer, split: Split) -> Denied | None:
        """Hidden images are for the participants of a challenge in which a phase on them has opened."""
        opened = split.phases.exclude(opens_at__gt=timezone.now())
        challenges = visible_challenges(viewer).filter(pk__in=opened.values("track__challenge")).order_by("id")
        registrations = registrations_of(viewer)
        refusals = [participation_refusal(challenge, registrations.get(challenge.pk)) for challenge in challenges]
        if not refusals:
            return NotOpenYet(f"The images of `{split.name}` are shown once a phase on them has opened.")
        if viewer.user is None:
            return LoginNeeded(f"The images of `{split.name}` are for participants. Log in, or send an API token.")
        return None if None in refusals else refusals[0]

    def splits_still_hidden(self) -> QuerySet[Split]:
        return Split.objects.filter(pk__in=_unfinished_phases().values("split"))

    def splits_handed_out(self) -> QuerySet[Split]:
        seen = ~Q(challenge__visibility=Challenge.Visibility.DRAFT) | Q(challenge__registrations__isnull=False)
        tracks = Track.objects.filter(seen)
        opened = Phase.objects.filter(track__in=tracks.exclude(entries=Track.Entries.MODEL))
        opened = opened.exclude(opens_at__gt=timezone.now())
        is_open = ~Q(access=Split.Access.HIDDEN) | Q(released=True)
        return Split.objects.filter(Q(pk__in=opened.values("split")) | (is_open & Q(version__tracks__in=tracks)))

    def hiding_phases(self, readers: Iterable[Viewer]) -> list[HidingPhase]:
        phases = _unfinished_phases().select_related("track__challenge").order_by("id")
        seen = phases
        for reader in readers:
            seen = seen.filter(track__challenge__in=visible_challenges(reader))
        seen_ids = set(seen.values_list("pk", flat=True))
        return [HidingPhase(phase.split_id, _name_of(phase) if phase.pk in seen_ids else UNSEEN) for phase in phases]

    def is_used(self, dataset: Dataset) -> bool:
        awaited = [track.target.version for track in Track.objects.filter(pending__isnull=False)]
        return dataset.versions.filter(Q(tracks__isnull=False) | Q(pk__in=awaited)).exists()

    def challenges_using(self, viewer: Viewer, dataset: Dataset) -> list[Challenge]:
        return list(visible_challenges(viewer).filter(tracks__version__dataset=dataset).distinct())

    def challenges_shared_with(self, viewer: Viewer, dataset: Dataset) -> list[Challenge]:
        challenges = Challenge.objects.all() if owns(viewer, dataset) else visible_challenges(viewer)
        return list(challenges.filter(datasets=dataset).order_by("id"))

    def challenges_to_share_with(self, viewer: Viewer, dataset: Dataset, slugs: Collection[str]) -> list[Challenge]:
        known = Q(pk__in=visible_challenges(viewer)) | Q(pk__in=dataset.challenges.all())
        challenges = list(Challenge.objects.filter(known, slug__in=slugs).order_by("id"))
        if unknown := set(slugs) - {challenge.slug for challenge in challenges}:
            raise Refused(f"You see no challenge called {some(sorted(unknown))}.")
        left_out = Challenge.objects.filter(tracks__version__dataset=dataset).exclude(slug__in=slugs)
        if still_using := list(left_out.values_list("slug", flat=True).distinct()):
            raise Denied(f"{some(still_using)} still has a track on this dataset.")
        return challenges


def _unfinished_phases() -> QuerySet[Phase]:
    """Those on a secret split."""
    return Phase.objects.filter(split__access=Split.Access.HIDDEN, split__released=False).exclude(ENDED)


def _name_of(phase: Phase) -> str:
    name = "permanent phase" if phase.permanent else f"phase {phase.slug}"  # A track has only one permanent phase.
    return f"the {name} of {phase.track.challenge.slug}/{phase.track.slug}"


def _log_in_challenges(event_type: EventType[Challenge], withdrawal: dataset_events.Withdrawal) -> None:
    version = withdrawal.version
    details = {"dataset": version.dataset.slug, "version": str(version.number)}
    for challenge in Challenge.objects.filter(tracks__version=version).distinct():
        record(event_type, challenge, actor=withdrawal.actor, details=details)


def _log_deletion(deletion: dataset_events.Deletion) -> None:
    for challenge in deletion.dataset.challenges.all():
        record(events.DATASET_DELETED, challenge, actor=deletion.actor, details=deletion.event_subject().names)


DATASET_HANDLERS = (
    Handler(dataset_events.DELETED, _log_deletion),
    Handler(dataset_events.WITHDRAWN, partial(_log_in_challenges, events.VERSION_WITHDRAWN)),
    Handler(dataset_events.REINSTATED, partial(_log_in_challenges, events.VERSION_REINSTATED)),
)
