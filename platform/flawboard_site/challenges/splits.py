"""What a split can be used for in a phase."""

from django.db.models import Q, QuerySet

from flawboard_eval.datasets.model import DECOY, PUBLIC
from flawboard_eval.datasets.slices import column_named, columns_of, require_ranked_slices
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.metrics import DEFECTIVE, GOOD, LOCATED, Metric, plain_key
from flawboard_eval.scoring.task import TASKS
from flawboard_site.challenges.missing_task import require_task
from flawboard_site.challenges.models import Phase, SwitchTarget, mean_rank_in, worst_slice_in
from flawboard_site.datasets.filters import has_located_defect
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.datasets.selectors.samples import labels_of

KINDS_OF_IMAGE = {
    GOOD: Q(defective=False),
    DEFECTIVE: Q(defective=True),
    LOCATED: has_located_defect(),
}


def serves(split: Split, task: str) -> bool:
    """Whether its labels can score that task, which may have been installed after the split was imported."""
    if task in split.tasks:
        return True
    if split.access == Split.Access.UNLABELLED:
        return False
    images = split.images.filter(labels__isnull=False).exclude(part=DECOY).only("split", "labels")
    scored = filter(None, map(labels_of, images.iterator(100)))
    if not images.exists() or not all(map(require_task(task).can_score, scored)):
        return False
    split.tasks = [*split.tasks, task]
    split.save(update_fields=["tasks"])
    return True


def scorable_split(version: Version, name: str, task: str, target: SwitchTarget) -> Split:
    """The split of that name, if its labels can score the task and rank by the metric."""
    splits = {split.name: split for split in version.splits.exclude(access=Split.Access.UNLABELLED)}
    if name not in splits:
        raise Refused(f"Version {version.number} has no labelled split “{brief(name)}”. It has: {some(splits)}.")
    split = splits[name]
    if not serves(split, task):
        possible = some(other for other in TASKS if serves(split, other)) or "none"
        raise Refused(
            f"The {task} task needs {require_task(task).needs}, which `{name}` lacks. It can serve: {possible}."
        )
    metrics = require_task(task).metrics(version.subsets)
    for key in mean_rank_in(target.options) or [plain_key(target.metric)]:
        _require_needed_images(split, metrics[key])
    if column := worst_slice_in(target.options):
        _require_slices(split, column, require_task(task).options(target.options).subsets)
    return split


def _require_needed_images(split: Split, ranking: Metric) -> None:
    for kind in ranking.needs:
        if not split.images.filter(KINDS_OF_IMAGE[kind], part=PUBLIC).exists():
            lack = f"the public part of `{split.name}` has none"
            raise Refused(f"{ranking.label} cannot rank: it needs {kind}, and {lack}.")


def _require_slices(split: Split, name: str, subsets: tuple[str, ...]) -> None:
    scored = split.images.filter(defective__isnull=False).exclude(part=DECOY)
    if subsets:
        scored = scored.filter(subset__in=subsets)
    images = list(scored.only("split", "part", "metadata", "width", "height", "brightness"))
    column = column_named(name, columns_of(images))
    for part in sorted({image.part for image in images}, reverse=True):
        members = [image for image in images if image.part == part]
        require_ranked_slices(members, column, f"the {part} part of `{split.name}`")


def in_other_versions(split: Split) -> QuerySet[Split]:
    """The splits of the same name in the dataset's other published versions."""
    versions = Version.objects.filter(dataset=split.version.dataset_id, status=Version.Status.PUBLISHED)
    return Split.objects.filter(version__in=versions, name=split.name).exclude(pk=split.pk)


def split_to_try_on(version: Version) -> Split | None:
    """The open split on which a model is tried and warmed up: one with labels if there is any, and `val` first."""
    splits = version.splits.filter(withheld=False).exclude(access=Split.Access.HIDDEN)
    return min(splits, key=lambda split: (split.access != Split.Access.LABELLED, split.name != "val"), default=None)


def withholding_notice(phase: Phase) -> str:
    """What teams and organizers must know of a phase's withheld images. It is empty if all is as usual."""
    split = phase.split
    if not phase.track.runs_models:
        if split.withheld and phase.track.submission_kind.hands_out_images:
            return (
                f"The images of the {split.name} split are now withheld for a track that runs models, "
                "so they can no longer be downloaded."
            )
        return ""
    if split.access != Split.Access.HIDDEN:
        return ""
    if not split.withheld:
        return f"The images of the {split.name} split are no longer withheld, so teams can download them."
    if split.handed_out:
        return f"An earlier track has already handed out images of the {split.name} split, so teams may have them."
    return ""


def open_labels_notice(split: Split) -> str:
    """Says that a split's labels are no secret. It is empty if they are."""
    if split.withheld:
        return ""
    if split.released:
        return f"The labels of the {split.name} split have been released, so they are open to every team."
    if not split.secret:
        return f"The labels of the {split.name} split are open: every team can download them."
    namesakes = in_other_versions(split).filter(Q(access=Split.Access.LABELLED) | Q(released=True))
    opened = Image.objects.filter(split__in=namesakes, labels__isnull=False)
    if namesakes.exists() and split.images.filter(visible__in=opened.values("visible")).exists():
        return f"Images of the {split.name} split have open labels in another version of the dataset."
    return ""
