"""An uploaded training set, read as a dataset that fits its track."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import msgspec
from django.db.models import QuerySet

from flawboard_eval.datasets.audit import remedies
from flawboard_eval.datasets.audit.inspection import StoreFile
from flawboard_eval.datasets.audit.preparing import Prepared, prepare
from flawboard_eval.datasets.audit.summary import summarise
from flawboard_eval.datasets.model import Dataset, Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.tree import open_tree
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_site.challenges.generation import Generation
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Image
from flawboard_site.submissions.models import Submission

# A training set is handed out to nobody, so its pictures may look as they like.
REMEDIES = {"zero-area": "drop", "outside": "drop", "label-like-picture": "accept", "marked-picture": "accept"}


def most_images(track: Track) -> int:
    """The cap on an entry's labelled images."""
    names = [subset.name for subset in track.scored_subsets]
    original = given_images(track).filter(subset__in=names)
    return int(generation_of(track)["size_cap"] * original.count())


def given_images(track: Track) -> QuerySet[Image]:
    """Those of the training split, from which every team starts."""
    return Image.objects.filter(split__version=track.version, split__name="train")


def generation_of(track: Track) -> Generation:
    generation: Generation | None = track.generation
    assert generation, "The track does not take training sets."
    return generation


@contextmanager
def open_training_set(entry: Submission, keep: StoreFile | None = None) -> Iterator[tuple[Dataset, Prepared]]:
    """The uploaded set, audited as any dataset is, under the track's subsets and classes. Raises Refused."""
    assert entry.file
    track = entry.phase.track
    with open_tree(entry.file.path, entry.file_name) as files:
        if len(files) == 1:
            raise Refused(f"{entry.file_name} is one file. This track takes a training set: images and labels, zipped.")
        cap = most_images(track)
        if len(files) > 4 * max(cap, given_images(track).count()) + 100:  # Before any is decoded.
            raise Refused(f"{entry.file_name} holds {len(files):,} files; the cap is {cap:,} images.")
        prepared = prepare(files, Plan(similarity=2, remedies=REMEDIES), keep=keep)
        faults = Faults()
        for finding in summarise(prepared.dataset.findings, 3):
            for example in finding.examples if finding.blocks else ():
                faults.add(finding.check, f"{finding.title}: {brief(example.path, 200)}. {example.detail}")
        faults.raise_any()
        yield _fit_to_track(prepared.dataset, track), prepared


def _fit_to_track(dataset: Dataset, track: Track) -> Dataset:
    wanted = {subset.name: subset for subset in track.scored_subsets}
    # Whoever starts from the whole download may leave the other subsets in.
    ignored = set[str]()
    if len(dataset.subsets) > 1:
        ignored = {subset.name for subset in track.version.subsets} - set(wanted)
    subsets = [subset for subset in dataset.subsets if subset.name not in ignored]
    samples = [sample for sample in dataset.samples if sample.labels is not None and sample.subset not in ignored]
    cap = most_images(track)
    if len(samples) > cap:
        raise Refused(f"It holds {len(samples):,} labelled images; the cap is {cap:,}.")
    if len(wanted) == 1:  # Folders such as real/ and synthetic/ are then all for that subset.
        targets = {subset.name: track.scored_subsets[0] for subset in subsets}
    else:
        targets = {subset.name: wanted[subset.name] for subset in subsets if subset.name in wanted}
    if len(targets) < len(subsets) or {target.name for target in targets.values()} != set(wanted):
        raise Refused(f"It needs a folder for each of these subsets, and no other: {some(wanted, 20)}.")
    kept = replace(dataset, subsets=subsets, samples=samples)
    _require_learnable(kept, targets, track)
    class_tables = [msgspec.structs.replace(target, name=name) for name, target in targets.items()]
    return remedies.with_classes(kept, class_tables)


def _require_learnable(dataset: Dataset, targets: Mapping[str, Subset], track: Track) -> None:
    """`targets` gives the track's subset for each of the uploaded ones."""
    classes = {subset.name: subset.classes for subset in dataset.subsets}
    used: dict[str, set[str]] = defaultdict(set)  # The names of the labelled classes, by the track's subset.
    for sample in dataset.samples:
        assert sample.labels
        if not track.kind.can_score(sample.labels):
            raise Refused(f"The {track.task} task needs {track.kind.needs}, which {brief(sample.path, 200)} lacks.")
        used[targets[sample.subset].name] |= {classes[sample.subset][index].name for index in sample.labels.categories}
    for subset in track.scored_subsets:
        known = [category.name for category in subset.classes]
        if not used[subset.name]:
            raise Refused(f"{subset.name or 'It'} has no labelled defect to learn from.")
        if unknown := sorted(used[subset.name] - set(known)):
            raise Refused(f"It labels {some(unknown)}, but the classes are: {some(known, 20)}.")
