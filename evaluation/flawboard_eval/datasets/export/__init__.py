"""Write a split out again, in its own kind of layout or another. The splits of a dataset unpack into one folder."""

import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO

import msgspec

from flawboard_eval.datasets.export import writers, yolo
from flawboard_eval.datasets.export.manifest import ManifestBuilder
from flawboard_eval.datasets.export.paths import paths_of
from flawboard_eval.datasets.export.records import record_of, records_name
from flawboard_eval.datasets.export.writers import File, Info, SubsetSplit
from flawboard_eval.datasets.model import MASK, Dataset, Labels, Sample, Subset
from flawboard_eval.datasets.readers.places import is_good
from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.kernels import parallel_map

WRITERS: dict[str, Callable[[SubsetSplit], Iterator[File]]] = {
    "coco": writers.coco,
    "yolo": yolo.boxes,
    "yolo-seg": yolo.polygons,
    "voc": writers.voc,
    "folders": writers.folders,
    "masks": writers.masks,
}
OWN = {
    "COCO": "coco",
    "YOLO": "yolo",
    "Pascal VOC": "voc",
    "images and masks": "masks",
    "good and defective folders": "folders",
    "VisA": "folders",
}
UNCOMPRESSED = (*PHOTO_SUFFIXES, ".npy")  # A hidden file's compressed length would tell of its content.


def layouts_for(layout: str, samples: Iterable[Sample]) -> list[str]:
    """Those that can hold the labels. First is the dataset's own, or else the one that holds most of them."""
    labelled = [(sample.subset, sample.labels) for sample in samples if sample.labels]
    all_labels = [labels for _, labels in labelled]
    shapes = [instance.shape for labels in all_labels for instance in labels.instances]
    only_painted = any(labels.pixels and labels.defective and not labels.instances for labels in all_labels)
    polygons = bool(shapes) and all(isinstance(shape, list) for shape in shapes) and not only_painted
    own = OWN.get(layout) or _fitting(all_labels)
    layouts = ["yolo-seg" if own == "yolo" and polygons else own]
    unlocated = {subset for subset, labels in labelled if not labels.located}
    if not unlocated or any(labels.instances and subset not in unlocated for subset, labels in labelled):
        layouts += ["coco", "yolo", *(["yolo-seg"] if polygons else [])]
    if shapes and any(labels.pixels for labels in all_labels) and all(labels.outlined for labels in all_labels):
        layouts.append("masks")
    return list(dict.fromkeys(layouts))


def _fitting(all_labels: list[Labels]) -> str:
    instances = [instance for labels in all_labels for instance in labels.instances]
    label_maps = any(labels.pixels for labels in all_labels)
    if not all(labels.located for labels in all_labels):
        return "folders"
    if not instances:
        return "masks" if label_maps and all(labels.kind is None for labels in all_labels) else "folders"
    # Only Pascal VOC has a place for a label map beside bare boxes. It needs the boxes of every defective image.
    bare = not any(instance.shape is not None or instance.crowd for instance in instances)
    boxed = all(labels.instances or not labels.defective for labels in all_labels)
    return "voc" if label_maps and bare and boxed else "coco"


def files_of(dataset: Dataset, layout: str, info: Info) -> Iterator[File]:
    """Of one split."""
    by_subset: dict[str, list[Sample]] = defaultdict(list)
    for sample in dataset.samples:
        by_subset[sample.subset].append(sample)
    records = []
    manifest = ManifestBuilder()
    for subset in dataset.subsets:
        if members := by_subset[subset.name]:
            samples = _arranged(members, subset, layout)
            for file in WRITERS[layout](SubsetSplit(subset, members[0].split, samples, dataset.other_splits, info)):
                manifest.add_label_file(*file)
                yield file
            by_image = parallel_map(partial(_pictures, subset, layout), samples, batch=2)
            for member, pictures in zip(members, by_image, strict=True):
                manifest.add_image(member, {role: path for role, (path, _) in pictures.items()})
                if MASK in pictures:
                    manifest.add_label_file(*pictures[MASK])
                yield from pictures.values()
            records += [record_of(sample, subset, layout) for sample in samples]
    if records:
        yield records_name(dataset.samples[0].split), msgspec.json.Encoder().encode_lines(records)
        yield manifest.file(dataset, info)


def _pictures(subset: Subset, layout: str, sample: Sample) -> dict[str, File]:
    """By modality, and its mask."""

    def content(role: str) -> bytes:
        return writers.mask_file(sample, subset, layout == "folders") if role == MASK else sample.files[role].read()

    return {role: (path, content(role)) for role, path in paths_of(sample, layout).items()}


def _arranged(samples: list[Sample], subset: Subset, layout: str) -> list[Sample]:
    """Under the names, and with the labels, that the layout needs."""
    if layout == "folders":
        samples = [_in_class_folder(sample, subset) for sample in samples]
    else:  # A defect without a place would pass for none.
        samples = [
            replace(sample, labels=None) if sample.labels and not sample.labels.located else sample
            for sample in samples
        ]
    if layout.startswith("yolo") and any(sample.labels is not None for sample in samples):
        # To YOLO an image without a label file is defect-free, so those whose labels are unknown lie apart.
        samples = [replace(sample, split="unlabelled") if sample.labels is None else sample for sample in samples]
    # x.jpg and x.png would share one label file or frame, so they become x.jpg.jpg and x.png.png, which readers know.
    stems = Counter(sample.stem.casefold() for sample in samples)
    return [
        replace(sample, name=sample.name + sample.name.removeprefix(sample.stem))
        if stems[sample.stem.casefold()] > 1 and (layout != "coco" or len(paths_of(sample, layout)) > 1)
        else sample
        for sample in samples
    ]


def _in_class_folder(sample: Sample, subset: Subset) -> Sample:
    """Hidden names have no folder, and other layouts' folders mean something else."""
    if sample.labels is None:
        return sample
    classes = [subset.classes[index].name.replace("/", "_") for index in sorted(sample.labels.categories)]
    folder, slash, _ = sample.name.partition("/")
    if slash and (folder in classes if classes else is_good(folder)):
        return sample
    return replace(sample, name=f"{classes[0] if classes else 'good'}/{sample.name}")


def write_zip(files: Iterable[File], target: IO[bytes]) -> None:
    """The same files always give the same bytes: every entry has the same date and mode."""
    with zipfile.ZipFile(target, "w") as archive:
        for path, content in files:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            method = zipfile.ZIP_STORED if path.lower().endswith(UNCOMPRESSED) else zipfile.ZIP_DEFLATED
            archive.writestr(entry, content, method)
