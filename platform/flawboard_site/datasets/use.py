"""What datasets need to know of their use in challenges, which are a higher subject."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.module_loading import import_string

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.models import Dataset, Split
from flawboard_site.web.errors import Denied


class ChallengeLink(Protocol):
    """As much of a challenge as a dataset's card and log show."""

    @property
    def pk(self) -> int: ...

    @property
    def slug(self) -> str: ...

    @property
    def title(self) -> str: ...

    def get_absolute_url(self) -> str: ...


@dataclass(frozen=True)
class HidingPhase:
    """An unfinished phase on a split whose labels are secret."""

    split_id: int
    name: str  # In words. It tells nothing of a challenge that a reader may not see.


class DatasetUse(Protocol):
    def entrusted_dataset_ids(self, viewer: Viewer) -> set[int]:
        """Datasets whose owners let a challenge of this viewer's use them."""

    def versions_in_sight(self, viewer: Viewer) -> Q:
        """A filter for the versions that some track uses which the viewer may see."""

    def hidden_images_refusal(self, viewer: Viewer, split: Split) -> Denied | None:
        """Why the viewer does not get this hidden split's images, if they do not."""

    def splits_still_hidden(self) -> QuerySet[Split]:
        """The secret splits of the unfinished phases, in every challenge."""

    def splits_handed_out(self) -> QuerySet[Split]:
        """Those whose images a track offers to teams, or would if they were not withheld."""

    def hiding_phases(self, readers: Iterable[Viewer]) -> list[HidingPhase]:
        """Those phases, each named only if every reader may see it."""

    def is_used(self, dataset: Dataset) -> bool:
        """Whether a track of any challenge is on one of its versions, or is being moved to one."""

    def challenges_using(self, viewer: Viewer, dataset: Dataset) -> Sequence[ChallengeLink]:
        """Those in the viewer's sight that have a track on the dataset."""

    def challenges_shared_with(self, viewer: Viewer, dataset: Dataset) -> Sequence[ChallengeLink]:
        """Those that may use the dataset: all of them for an owner, and for others those in their sight."""

    def challenges_to_share_with(
        self, viewer: Viewer, dataset: Dataset, slugs: Collection[str]
    ) -> Sequence[ChallengeLink]:
        """The challenges of those names. Each must be known, and none that uses the dataset may be missing."""


def dataset_use() -> DatasetUse:
    """The class that settings.DATASET_USE names."""
    use: DatasetUse = import_string(settings.DATASET_USE)()
    return use
