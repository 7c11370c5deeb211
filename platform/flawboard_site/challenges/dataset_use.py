"""What the use of a dataset in challenges means for who sees it. This is `datasets.use.DatasetUse`."""

from django.db.models import Q
from django.utils import timezone

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import organized_ids, participation_refusal, registrations_of, visible_challenges
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Dataset, Split
from flawboard_site.web.errors import Denied, LoginNeeded, NotOpenYet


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
