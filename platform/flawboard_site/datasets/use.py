"""What datasets need to know of their use in challenges, which are a higher subject."""

from typing import Protocol

from django.conf import settings
from django.db.models import Q
from django.utils.module_loading import import_string

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.models import Split
from flawboard_site.web.errors import Denied


class DatasetUse(Protocol):
    def entrusted_dataset_ids(self, viewer: Viewer) -> set[int]:
        """Datasets whose owners let a challenge of this viewer's use them."""

    def versions_in_sight(self, viewer: Viewer) -> Q:
        """A filter for the versions that some track uses which the viewer may see."""

    def hidden_images_refusal(self, viewer: Viewer, split: Split) -> Denied | None:
        """Why the viewer does not get this hidden split's images, if they do not."""


def dataset_use() -> DatasetUse:
    """The class that settings.DATASET_USE names."""
    use: DatasetUse = import_string(settings.DATASET_USE)()
    return use
