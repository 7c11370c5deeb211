"""Reading model runs: which one a score rests on, which images one takes, and who sees which."""

from collections.abc import Collection
from itertools import chain, zip_longest

from django.db.models import QuerySet

from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import organizes
from flawboard_site.challenges.splits import split_to_try_on
from flawboard_site.datasets.access import sees_files
from flawboard_site.datasets.models import Image, Split
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.submissions.models import Submission

TRIED_IMAGES = 4  # Or two of each subset, where that makes more.
# An image is new to a model if any of these differs. Its labels and its part do not matter.
IMAGE_KEY = ("subset", "name", "public_id", "visible", "thermal", "range", "as_stored")


def visible_runs(submission: Submission, viewer: Viewer) -> list[ModelRun]:
    """Of a submission that the viewer sees. A log can hold the very pixels that its model was given."""
    runs = list(submission.model_runs.select_related("split__version__dataset").prefetch_related("drawings__image"))
    if organizes(viewer, submission.phase.track.challenge):
        return runs
    return [run for run in runs if not run.is_hidden and sees_files(viewer, run.split.version)]


def _images_in(split: Split, subsets: Collection[str]) -> QuerySet[Image]:
    return split.images.filter(subset__in=subsets).order_by("position")


def few_images(split: Split, subsets: Collection[str]) -> list[Image]:
    """The same for every try. Defective images alternate with others, since a model can fail on finding nothing."""
    each = max(2, TRIED_IMAGES // len(subsets))
    chosen = []
    for subset in subsets:
        images = _images_in(split, [subset])
        pairs = zip_longest(images.filter(defective=True)[:each], images.exclude(defective=True)[:each])
        chosen += [image for image in chain.from_iterable(pairs) if image][:each]
    return chosen


def warm_up_images(run: ModelRun) -> list[Image]:
    """They are open ones, whatever the run is on."""
    split = split_to_try_on(run.split.version)
    return few_images(split, run.subsets)[:2] if split else []


def full_runs(submission: Submission) -> QuerySet[ModelRun]:
    return submission.model_runs.filter(is_try=False).select_related("split").defer("log").order_by("-id")


def _unseen_by(run: ModelRun, images: QuerySet[Image]) -> set[int]:
    """The ids of those images on which its predictions say nothing."""
    seen = set(_images_in(run.split, run.subsets).values_list(*IMAGE_KEY))
    return {id for id, *key in images.values_list("id", *IMAGE_KEY) if tuple(key) not in seen}


def run_covering(submission: Submission, split: Split, subsets: Collection[str]) -> ModelRun | None:
    """The run that was asked for on those images, however it stands, or else one that has predicted on them all."""
    for run in full_runs(submission).filter(split=split):
        if set(subsets) <= set(run.subsets):
            return run
    return _done_run_covering(submission, split, subsets)


def _done_run_covering(submission: Submission, split: Split, subsets: Collection[str]) -> ModelRun | None:
    done = full_runs(submission).filter(status=ModelRun.Status.DONE)
    return next((run for run in done if not _unseen_by(run, _images_in(split, subsets))), None)


def is_superfluous(run: ModelRun) -> bool:
    """Whether another run has predicted on all its images while it waited."""
    return not run.is_try and _done_run_covering(run.submission, run.split, run.subsets) is not None


def _same_classes(earlier: ModelRun, run: ModelRun) -> bool:
    """A model is told its classes, and may give a column for each, so predictions for other classes do not mix."""
    before = {subset.name: subset.classes for subset in earlier.split.version.subsets}
    return all(before.get(subset.name, subset.classes) == subset.classes for subset in run.split.version.subsets)


def work_of(run: ModelRun) -> tuple[list[Image], ModelRun | None]:
    """The images to run the model on, and the earlier run whose predictions stand for the others."""
    if run.is_try:
        return few_images(run.split, run.subsets), None
    images = _images_in(run.split, run.subsets).defer("labels", "boxes", "traits")
    earlier = full_runs(run.submission).filter(status=ModelRun.Status.DONE).first()
    if earlier is None or not _same_classes(earlier, run):
        return list(images), None
    unseen = _unseen_by(earlier, images)
    new_images = [image for image in images if image.pk in unseen]
    return new_images, earlier if len(new_images) < len(images) else None


def is_wanted(run: ModelRun) -> bool:
    """False once its submission was cancelled or erased, or the switch that asked for it was given up."""
    submission = Submission.objects.filter(model_runs=run.pk, file__isnull=False).select_related("phase__track").first()
    if submission is None:
        return False
    return submission.pending or (
        submission.status == Submission.Status.SCORED and bool(submission.phase.track.pending)
    )
