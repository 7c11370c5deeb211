"""Hidden truth that comes apart from its images, as VISION's does for its `inference` images."""

from dataclasses import replace

import msgspec

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.label_geometry import remap_classes
from flawboard_eval.datasets.model import MASK, VISIBLE, Category, Dataset, Sample, Subset
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.readers.class_lists import is_listing
from flawboard_eval.datasets.readers.formats import severstal, yolo
from flawboard_eval.datasets.readers.places import role_of
from flawboard_eval.io.names import name_key
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused


def with_labels(dataset: Dataset, files: list[Entry], hints: Hints) -> Dataset:
    """Give unlabelled images the labels in `files`, matching images and classes by name. The rest stay unknown."""
    waiting = [sample for sample in dataset.samples if sample.labels is None]
    if not waiting:
        raise Refused("Separate labels were given, but every image has labels already.")
    catalog = Catalog(replace(dataset, samples=waiting))
    tables = {subset.name: list(subset.classes) for subset in dataset.subsets}
    labelled: dict[str, Sample] = {}
    findings = list(dataset.findings)
    for source, truth in _read(files, waiting, dataset, Hints(hints.classes, hints.colors)):
        classes = {subset.name: subset.classes for subset in truth.subsets}
        findings += [finding for finding in truth.findings if finding.blocks]
        for given in truth.samples:
            if given.labels is None:
                continue
            try:
                sample = waiting[catalog.by_name(f"{given.subset}/{given.name}", catalog.subset_in(source))]
            except Refused as error:
                findings.append(Finding("orphan-labels", source or given.name, detail=str(error)))
                continue
            indices = [index_in(tables[sample.subset], category) for category in classes[given.subset]]
            mask = {MASK: given.files[MASK]} if MASK in given.files else {}
            labelled[sample.path] = replace(
                sample,
                labels=remap_classes(given.labels, list(indices)),
                width=given.width,
                height=given.height,
                files=sample.files | mask,
            )
    if not labelled:
        raise Refused("None of the separate labels is for an unlabelled image of the dataset. Check the file names.")
    splits = {sample.split for sample in labelled.values()}
    findings = [finding for finding in findings if finding.check != "missing-labels"] + [
        Finding.about(sample, "missing-labels")
        for sample in waiting
        if sample.path not in labelled and sample.split in splits
    ]
    subsets = [Subset(subset.name, tables[subset.name], subset.background) for subset in dataset.subsets]
    samples = [labelled.get(sample.path, sample) for sample in dataset.samples]
    return replace(dataset, subsets=subsets, samples=samples, findings=findings)


def _read(files: list[Entry], waiting: list[Sample], dataset: Dataset, hints: Hints) -> list[tuple[str, Dataset]]:
    if documents := [entry for entry in files if entry.suffix == ".json"]:
        return [(entry.path, read_dataset([entry], hints)) for entry in documents]
    if dataset.layout == "images and masks":
        return [("", read_masks(files, dataset.subsets[0], hints))]
    if not any(yolo.recognises(entry) or severstal.recognises(entry) for entry in files):
        return [("", read_dataset(files, hints))]
    # YOLO's labels and run lengths have neither sizes nor names of their own.
    names = hints.classes or tuple(category.name for category in dataset.subsets[0].classes)
    photos = [sample.files[VISIBLE] for sample in waiting]
    return [("", read_dataset([*files, *photos], replace(hints, classes=names)))]


def read_masks(files: list[Entry], subset: Subset, hints: Hints) -> Dataset:
    """Their values mean what they do in the dataset's own masks, and they need no folder to say that they are masks."""
    classes = [subset.background, *subset.classes]
    if not hints.classes and not any(map(is_listing, files)):
        colors = tuple(category.color for category in classes if category.color is not None)
        hints = Hints(tuple(category.name for category in classes), colors)
    if not any(role_of(folder) for entry in files for folder in entry.folders):
        files = [replace(entry, path=f"masks/{entry.path}") for entry in files]
    return read_dataset(files, hints)


def index_in(table: list[Category], category: Category) -> int:
    """That of the class with its name, which is added to the table if there is none."""
    names = [name_key(known.name) for known in table]
    if name_key(category.name) not in names:
        table.append(msgspec.structs.replace(category, id=max((known.id for known in table), default=0) + 1))
        return len(names)
    exact = [known.name for known in table]
    return exact.index(category.name) if category.name in exact else names.index(name_key(category.name))
