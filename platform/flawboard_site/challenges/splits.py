"""What a split can be used for in a phase."""

from django.db.models import Q, QuerySet

from flawboard_eval.datasets.model import DECOY
from flawboard_eval.scoring.task import TASKS
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.datasets.selectors.samples import labels_of


def serves(split: Split, task: str) -> bool:
    """Whether its labels can score that task, which may have been installed after the split was imported."""
    if task in split.tasks:
        return True
    if split.access == Split.Access.UNLABELLED:
        return False
    images = split.images.filter(labels__isnull=False).exclude(part=DECOY).only("split", "labels")
    scored = filter(None, map(labels_of, images.iterator(100)))
    if not images.exists() or not all(map(TASKS[task].can_score, scored)):
        return False
    split.tasks = [*split.tasks, task]
    split.save(update_fields=["tasks"])
    return True


def in_other_versions(split: Split) -> QuerySet[Split]:
    """The splits of the same name in the dataset's other published versions."""
    versions = Version.objects.filter(dataset=split.version.dataset_id, status=Version.Status.PUBLISHED)
    return Split.objects.filter(version__in=versions, name=split.name).exclude(pk=split.pk)


def open_labels_notice(split: Split) -> str:
    """Says that a split's labels are no secret. It is empty if they are."""
    if split.released:
        return f"The labels of the {split.name} split have been released, so they are open to every team."
    if not split.secret:
        return f"The labels of the {split.name} split are open: every team can download them."
    namesakes = in_other_versions(split).filter(Q(access=Split.Access.LABELLED) | Q(released=True))
    opened = Image.objects.filter(split__in=namesakes, labels__isnull=False)
    if namesakes.exists() and split.images.filter(visible__in=opened.values("visible")).exists():
        return f"Images of the {split.name} split have open labels in another version of the dataset."
    return ""
