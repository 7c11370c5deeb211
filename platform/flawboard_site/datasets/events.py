"""What a dataset's audit log lists."""

from dataclasses import dataclass

from flawboard_site.accounts.models import User
from flawboard_site.datasets.models import Dataset, Split, Version
from flawboard_site.events.types import EventType, Subject


@dataclass(frozen=True)
class Withdrawal:
    """A version that is withdrawn or reinstated. The challenges that use it log that too, under the same name."""

    version: Version
    actor: User | None

    def event_subject(self) -> Subject:
        return self.version.event_subject()


@dataclass(frozen=True)
class Deletion:
    """A dataset that is about to go, with its own log. The challenges that it was shared with log that."""

    dataset: Dataset
    actor: User | None

    def event_subject(self) -> Subject:
        return Subject(names={"dataset": self.dataset.slug})


CREATED = EventType[Dataset]("dataset.created", "Create the dataset")
EDITED = EventType[Dataset]("dataset.edited", "Edit the card")
DELETED = EventType[Deletion]("dataset.deleted", "Delete a dataset")
OWNER_ADDED = EventType[Dataset]("dataset.owner_added", "Add an owner")
OWNER_REMOVED = EventType[Dataset]("dataset.owner_removed", "Remove an owner")
SHARED = EventType[Dataset]("dataset.shared", "Share with a challenge")
UNSHARED = EventType[Dataset]("dataset.unshared", "Stop sharing with a challenge")

IMPORT_STARTED = EventType[Version]("version.import_started", "Import a version")
IMPORT_ENDED = EventType[Version]("version.import_ended", "End of the import")
OPTIONS_CHANGED = EventType[Version]("version.options_changed", "Import a draft again")
REMEDY_CHOSEN = EventType[Version]("version.remedy_chosen", "Remedy a finding")
ROLES_CHOSEN = EventType[Version]("version.roles_chosen", "Say what a folder's pictures are")
LAYOUT_EDITED = EventType[Version]("version.layout_edited", "Edit the layout file")
DISCARDED = EventType[Version]("version.discarded", "Discard a draft")
PUBLISHED = EventType[Version]("version.published", "Publish a version")
WITHDRAWN = EventType[Withdrawal]("version.withdrawn", "Withdraw a dataset version")
REINSTATED = EventType[Withdrawal]("version.reinstated", "Reinstate a dataset version")

LABELS_RELEASED = EventType[Split]("labels.released", "Release the hidden labels")
LABELS_DOWNLOADED = EventType[Split]("labels.downloaded", "Download hidden labels")
LABELS_VIEWED = EventType[Split]("labels.viewed", "View hidden labels")

IMAGES_WITHHELD = EventType[Split]("images.withheld", "Withhold the images for a track that runs models")
WITHHOLDING_LIFTED = EventType[Split]("images.withholding_lifted", "Stop withholding the images")
