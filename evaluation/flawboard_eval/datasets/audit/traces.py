"""What the files of a hidden split still tell without being looked at, and how well that predicts the labels."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.audit.inspection import Inspection
from flawboard_eval.datasets.audit.prediction import Labelled, Scores, auroc, chance, cross_validated
from flawboard_eval.datasets.export.hidden import Containers, containers_for, with_endings
from flawboard_eval.datasets.findings import ACCEPT, DECOMPRESS, Finding
from flawboard_eval.datasets.model import DECOY, MODALITIES, RANGE, THERMAL, VISIBLE, Dataset, Sample, Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.jpeg import Encoding, encoding_of
from flawboard_eval.io.names import under
from flawboard_eval.io.plain_files import Trace, plain_jpeg
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import brief

TELLTALE = "telltale-files"
SUGGESTIVE = "suggestive-files"
ALMOST_PERFECT = 0.95  # AUROC
NOTABLE = 0.6  # AUROC
CHANCE = 0.01  # That luck alone gives a hidden split a finding about its defective images. Likewise about its classes.

DECOMPRESSED = "Its JPEG files are handed out uncompressed, with the same pixels."
DECOMPRESS_THEM = "Handing the hidden images out uncompressed removes that."
CUT_THEM = "Crop or scale the images to one size, or to sizes that do not follow the label, and import them again."
SAVE_ALIKE = "Save them all in the same way, and import them again."
ADD_FRAMES = "Give every image such a frame, or none."


@dataclass(frozen=True)
class InspectedImage:
    """An image, with what was read of its files."""

    sample: Sample
    inspection: Inspection
    containers: Containers | None = None  # None in an open split, whose files go out as they came.

    def jpeg(self, modality: str) -> Trace | None:
        trace = self.inspection.traces.get(modality)
        stays = trace and trace.encoding and (self.containers is None or self.containers[modality].is_jpeg)
        return trace if stays else None


@dataclass(frozen=True)
class Trait:
    name: str
    cure: str
    points: NDArray[np.float64] | NDArray[np.intp]  # (images, dimensions)
    measures: tuple[NDArray[np.generic], ...]  # Each (images,). They may rise or fall with a label, unfitted.
    ordered: bool = False
    follows_texture: bool = False


@dataclass(frozen=True)
class Link:
    """Between a trait and a target."""

    trait: Trait
    target: int  # 0 is being defective, and k is the class at index k - 1.
    auroc: float
    chance: float
    telltale: bool


def with_comparable_lengths(samples: Sequence[Sample], inspections: Mapping[str, Inspection]) -> dict[str, Inspection]:
    """Downloads pack all JPEGs alike, so where a subset's are packed in several ways they are measured again."""
    members: dict[tuple[str, str], dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        for modality, trace in inspections[sample.path].traces.items():
            if trace.encoding and sample.labels is not None:
                members[sample.subset, modality][trace.encoding.coding].append(sample)
    measured = dict(inspections)
    for (_, modality), by_coding in members.items():
        measure = partial(_transcoded, modality)
        for coding, alike in by_coding.items() if len(by_coding) > 1 else ():
            first = measure(alike[0])
            if first.coding != coding:  # Otherwise they are packed as downloads are.
                for sample, encoding in zip(alike, parallel_map(measure, alike, batch=4), strict=True):
                    inspection = measured[sample.path]
                    trace = replace(inspection.traces[modality], encoding=encoding)
                    measured[sample.path] = replace(inspection, traces=inspection.traces | {modality: trace})
    return measured


def _transcoded(modality: str, sample: Sample) -> Encoding:
    file = sample.files[modality]
    return encoding_of(plain_jpeg(file.read(), file))


def hand_out(dataset: Dataset, inspections: Sequence[Inspection], hidden: set[str], plan: Plan) -> Dataset:
    """The dataset with its hidden files under their final endings, and with findings on what they still tell."""
    images = [
        InspectedImage(sample, inspection) for sample, inspection in zip(dataset.samples, inspections, strict=True)
    ]
    positions: dict[tuple[str, str], list[int]] = defaultdict(list)
    open_images: dict[str, list[InspectedImage]] = defaultdict(list)
    for position, image in enumerate(images):
        if image.sample.split in hidden:
            positions[image.sample.subset, image.sample.split].append(position)
        elif image.sample.labels is not None:
            open_images[image.sample.subset].append(image)
    samples = list(dataset.samples)
    findings = list(dataset.findings)
    subsets = {subset.name: subset for subset in dataset.subsets}
    for (name, split), members in positions.items():
        path = under(name, split)
        packed = _with_containers([images[position] for position in members], keep_jpeg=True)
        link = _strongest_link(packed, open_images[name], subsets[name], CHANCE / len(positions))
        if link and any(image.jpeg(modality) for image in packed for modality in MODALITIES):
            notes = [Finding(check, path, split, DECOMPRESSED) for check in (TELLTALE, SUGGESTIVE)]
            if chosen := [_remedied(note, plan, DECOMPRESS) for note in notes if plan.remedy_for(note) == DECOMPRESS]:
                findings.append(chosen[0])
                packed = _with_containers([images[position] for position in members], keep_jpeg=False)
                link = _strongest_link(packed, open_images[name], subsets[name], CHANCE / len(positions))
        if link:
            check = TELLTALE if link.telltale else SUGGESTIVE
            findings.append(_remedied(Finding(check, path, split, _describe_link(link, subsets[name])), plan, ACCEPT))
        for position, image in zip(members, packed, strict=True):
            samples[position] = image.sample
    return replace(dataset, samples=samples, findings=findings)


def _remedied(finding: Finding, plan: Plan, remedy: str) -> Finding:
    if plan.remedy_for(finding) != remedy:
        return finding
    inherited = finding.check not in plan.remedies
    return Finding(finding.check, finding.path, finding.split, finding.detail, remedy=remedy, inherited=inherited)


def _with_containers(images: list[InspectedImage], keep_jpeg: bool) -> list[InspectedImage]:
    samples = [image.sample for image in images]
    headers = [image.inspection.headers for image in images]
    containers = containers_for(samples, headers, keep_jpeg)
    inspections = [image.inspection for image in images]
    return list(map(InspectedImage, with_endings(samples, containers), inspections, containers, strict=True))


def _describe_link(link: Link, subset: Subset) -> str:
    what = "defective from good images"
    if link.target:
        what = f"the images with {brief(subset.classes[link.target - 1].name, 40)} from the rest"
    texture = " It can follow real texture." if link.trait.follows_texture else ""
    return f"The {link.trait.name} alone tells {what}, with an AUROC of {link.auroc:.2f}.{texture} {link.trait.cure}"


def _strongest_link(
    hidden: list[InspectedImage], others: list[InspectedImage], subset: Subset, level: float
) -> Link | None:
    """Of those that luck does not explain. Too few scored images show little alone, so the open ones are asked too."""
    images = [image for image in hidden if image.sample.labels is not None] + others
    scored = np.array([image.containers is not None and image.sample.part != DECOY for image in images], bool)
    if not scored.any():
        return None
    labelled = _labelled(images, len(subset.classes))
    traits = [trait for trait in _traits(images) if (trait.points[scored] != trait.points[scored][0]).any()]
    links = [link for trait in traits for link in _links(trait, labelled, scored, scored)]
    if not scored.all():
        shown = _has_both_sides(labelled.targets[~scored])
        # Of many classes with a few parts each, one may stand out in the hidden split alone.
        links = [replace(link, telltale=False) if link.target and shown[link.target] else link for link in links]
        pooled = (link for trait in traits for link in _links(trait, labelled, np.ones_like(scored), scored))
        # Where the open images are all good, a weak link may only tell one split from another.
        links += [link for link in pooled if link.telltale or shown[link.target]]
    # Each further test is a further chance for luck. Those with one result are one test in effect.
    results = {(link.target, link.auroc) for link in links}
    tests = Counter(bool(target) for target, _ in results)
    real = [link for link in links if link.auroc >= NOTABLE and link.chance * tests[bool(link.target)] < level]
    return max(real, key=_weight, default=None)


def _weight(link: Link) -> tuple[bool, bool, bool, float]:
    """A JPEG's length follows its quality and its size, so of two telltale traits the cause is named."""
    return link.telltale, not link.target, link.telltale and not link.trait.follows_texture, link.auroc


def _labelled(images: list[InspectedImage], classes: int) -> Labelled:
    targets = np.zeros((len(images), 1 + classes), bool)
    for row, image in zip(targets, images, strict=True):
        for category in image.sample.labels.categories if image.sample.labels else ():
            row[[0, 1 + category]] = True
    return Labelled(targets, _numbered([(image.sample.split, image.sample.group) for image in images]))


def _links(trait: Trait, labelled: Labelled, asked: NDArray[np.bool_], scored: NDArray[np.bool_]) -> Iterator[Link]:
    """Found among the `asked` images. None counts for more than it shows on the scored ones."""
    among = labelled.only(asked)
    on_scored = labelled.only(scored)
    fitted = cross_validated(trait.points[asked], among, trait.ordered)
    candidates: list[tuple[Scores, int]] = [(fitted, 1)]
    for measure in trait.measures:
        scores = measure[asked, None].astype(np.float64)
        candidates.append((scores * np.where(auroc(scores, among) < 0.5, -1, 1), 2))  # Either direction would do.
    for scores, sides in candidates:
        areas = auroc(scores, among)
        chances = sides * chance(scores, among, areas)
        areas = np.minimum(areas, auroc(scores[scored[asked]], on_scored))
        for target in np.flatnonzero(_has_both_sides(on_scored.targets)).tolist():
            area = round(float(areas[target]), 9)
            by_texture = target > 0 and trait.follows_texture  # Classes do differ in texture.
            yield Link(trait, target, area, float(chances[target]), area >= ALMOST_PERFECT and not by_texture)


def _has_both_sides(targets: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray(targets.any(axis=0) & ~targets.all(axis=0))


def _traits(images: list[InspectedImage]) -> list[Trait]:
    thermal = [THERMAL in image.inspection.traces or image.inspection.thermal_in_alpha for image in images]
    traits = [
        _kinds("presence of a thermal frame", ADD_FRAMES, thermal),
        _kinds("presence of range data", ADD_FRAMES, [RANGE in image.inspection.traces for image in images]),
        _kinds("file ending", DECOMPRESS_THEM, [image.sample.name.removeprefix(image.sample.stem) for image in images]),
    ]
    for modality in MODALITIES:
        if any(modality in image.inspection.traces for image in images):
            traits += _file_traits(images, modality)
    varying = [trait for trait in traits if not trait.follows_texture and np.ptp(trait.points, axis=0).any()]
    unordered = [trait for trait in varying if not trait.ordered]  # Sizes that all differ would drown these.
    return traits + [_combined(together) for together in (unordered, varying) if len(together) > 1]


def _combined(traits: list[Trait]) -> Trait:
    name = f"combination of {' and '.join(trait.name for trait in traits)}"
    cure = " ".join(dict.fromkeys(trait.cure for trait in traits))
    points = np.hstack([trait.points for trait in traits])
    return _kinds(name, cure, [row.tobytes() for row in points])


def _file_traits(images: list[InspectedImage], modality: str) -> Iterator[Trait]:
    of = "" if modality == VISIBLE else f" of the {modality} frames"
    traces = [image.inspection.traces.get(modality) for image in images]
    sizes = [image.inspection.size for image in images]
    if modality != VISIBLE:
        sizes = [trace.header.upright_size if trace else (1, 1) for trace in traces]
    width, height = np.array(sizes, np.float64).T
    measures = (width, height, width * height, width / height)
    yield Trait(f"pixel size{of}", CUT_THEM, np.log([width, height]).T, measures, ordered=True)
    yield _kinds(f"bit depth{of}", SAVE_ALIKE, [trace and trace.header.dtype for trace in traces])
    jpegs = [image.jpeg(modality) for image in images]
    encodings = [trace and trace.encoding for trace in jpegs]
    yield _kinds(f"JPEG quality{of}", DECOMPRESS_THEM, [jpeg and jpeg.quantisation for jpeg in encodings])
    yield _kinds(f"JPEG colour sampling{of}", DECOMPRESS_THEM, [jpeg and jpeg.subsampling for jpeg in encodings])
    yield _kinds(f"orientation tag{of}", DECOMPRESS_THEM, [trace and trace.header.turn for trace in jpegs])
    length = np.array([jpeg.length if jpeg else 0 for jpeg in encodings], np.float64)
    density = length / (width * height)
    yield Trait(f"file size{of}", DECOMPRESS_THEM, density[:, None], (length, density), True, follows_texture=True)


def _kinds(name: str, cure: str, values: Sequence[Hashable]) -> Trait:
    """A trait whose values have no order."""
    numbers = _numbered(values)
    return Trait(name, cure, numbers[:, None], (numbers == np.bincount(numbers).argmax(),))


def _numbered(values: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.intp)
