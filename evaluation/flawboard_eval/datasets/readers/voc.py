"""Pascal VOC: one XML file of boxes for each image."""

import math
import re
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from flawboard_eval import limits
from flawboard_eval.datasets.model import VISIBLE, Category, Dataset, Instance, Labels, Subset
from flawboard_eval.datasets.readers.scan import Partners, Scan
from flawboard_eval.io.geometry import Box
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

ROOT = re.compile(r"<annotation\b")  # CVAT's own XML has <annotations>.


@dataclass(frozen=True)
class Annotation:
    file_name: str
    width: int
    height: int
    objects: list[tuple[str, Box, bool]]  # class name, box, difficult


def read(scan: Scan) -> Dataset | None:
    texts = {entry: text for entry in scan.ending_in(".xml") if ROOT.search(text := entry.text())}
    if not texts:
        return None
    photos = scan.pictures[VISIBLE]
    # The XML gives the size, so without images each file stands for its own.
    samples = scan.samples(photos or list(texts))
    partners = Partners(samples)
    annotations, seen = {}, set()
    for entry, text in texts.items():
        photo = partners.of(entry) if photos else entry
        try:
            annotation = _parse(text, entry)
        except Refused as error:
            if photo in samples:
                scan.note(samples[photo], "unreadable-labels", str(error))
                seen.add(photo)
            else:
                scan.orphan(entry, str(error))
            continue
        # <filename> goes stale when files are renamed, so it only helps where the XML's own name does not.
        photo = photo or partners.of(entry, stem=annotation.file_name or None)
        if photo in samples and photo not in seen:
            annotations[photo] = annotation
            seen.add(photo)
        else:
            scan.orphan(entry)
    declared = scan.class_list()
    names: dict[str, list[str]] = {sample.subset: list(declared) for sample in samples.values()}
    for subset, name in sorted(
        {(samples[key].subset, one[0]) for key, it in annotations.items() for one in it.objects}
    ):
        if name not in declared:
            names[subset].append(name)
    labelled = {(samples[photo].subset, samples[photo].split) for photo in seen}
    found = []
    for photo, sample in samples.items():
        if not photos:
            sample = replace(sample, name=sample.name.rpartition(".")[0], files={})
        if about := annotations.get(photo):
            index = names[sample.subset].index
            instances = [Instance(index(name), box, difficult=difficult) for name, box, difficult in about.objects]
            sample = replace(sample, width=about.width, height=about.height, labels=Labels(instances))
            for name in sorted({one[0] for one in about.objects} - set(declared)) if declared else ():
                scan.note(sample, "undeclared-class", label=name)
        elif photo not in seen and (sample.subset, sample.split) in labelled:
            scan.note(sample, "missing-labels")
        found.append(sample)
    subsets = [
        Subset(subset, [Category(index + 1, name) for index, name in enumerate(classes)])
        for subset, classes in sorted(names.items())
    ]
    return Dataset("Pascal VOC", subsets, scan.measure(found))


def _parse(text: str, entry: Entry) -> Annotation:
    try:
        root = ElementTree.fromstring(text.strip())
        width, height = (int(_number(root, f"size/{side}", "0")) for side in ("width", "height"))
        if min(width, height) < 0 or width * height > limits.PIXELS:
            raise ValueError(f"the size {width}×{height} is past the limit of {limits.PIXELS:,} pixels")
        objects = [_object(element) for element in root.findall("object")]
    except (ParseError, ValueError) as error:
        raise Refused(f"{entry} is not Pascal VOC: {brief(error)}.") from error
    return Annotation(root.findtext("filename", "").strip(), width, height, objects)


def _object(element: Element) -> tuple[str, Box, bool]:
    if not (name := element.findtext("name", "").strip()):
        raise ValueError("an object has no name")
    left, right = sorted(_number(element, f"bndbox/{side}") for side in ("xmin", "xmax"))
    top, bottom = sorted(_number(element, f"bndbox/{side}") for side in ("ymin", "ymax"))
    # VOC counts pixels from 1 and includes the last. Tools that write 0 mean the border too.
    left, top = (edge - 1 if edge >= 1 else min(edge, 0.0) for edge in (left, top))
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return name, (left, top, right - left, bottom - top), difficult


def _number(element: Element, path: str, default: str = "") -> float:
    text = element.findtext(path, "").strip() or default
    if not text or not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(f"<{path}> is missing or not a finite number")
    return value
