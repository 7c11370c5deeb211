"""CVAT's own XML, as its “CVAT for images 1.1” export writes it: one file for a task, job or project."""

import math
import re
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import ElementTree

from flawboard_eval import limits
from flawboard_eval.datasets.model import split_named
from flawboard_eval.datasets.readers.formats import outlines
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations, SizeOf
from flawboard_eval.datasets.readers.formats.declaration import CollectionFormat
from flawboard_eval.datasets.readers.formats.regions import ClassNames, Region, image_size, to_instances
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

ROOT = re.compile(r"<annotations[\s>]")  # Pascal VOC has <annotation>.
CONTENT = re.compile(r"<(meta|image|track)[\s>]")


def recognises(entry: Entry) -> bool:
    if entry.suffix != ".xml":
        return False
    try:
        text = entry.beginning()
    except Refused:
        return False
    return bool(ROOT.search(text) and CONTENT.search(text))


def read(entry: Entry, size_of: SizeOf) -> Annotations:
    text = entry.text().strip()
    try:
        root = ElementTree.fromstring(text)
    except (ParseError, ValueError) as error:
        raise Refused(f"{entry} is not valid XML: {brief(error)}. Export it again.") from error
    if root.find("track") is not None:
        raise Refused(f"{entry} holds video tracks. In CVAT, export it as “CVAT for images 1.1”, with the images.")
    classes = ClassNames(_declared_classes(root))
    declared = len(classes.names)
    images = [_image(element, classes, entry) for element in root.iterfind("image")]
    # An export in which nothing is drawn at all is of a task that nobody has labelled yet.
    if root.find("image/*") is None:
        images = [replace(image, instances=None) for image in images]
    undeclared = frozenset(range(declared, len(classes.names)) if declared else ())
    return Annotations(images, classes.names, undeclared=undeclared)


def _declared_classes(root: Element) -> list[str]:
    """The labels that can be drawn: neither tags of whole images nor the points of skeletons."""
    names = []
    for label in root.iterfind("meta//labels/label"):
        name = label.findtext("name", "").strip()
        if name and label.findtext("type") != "tag" and label.find("parent") is None:
            names.append(name)
    return names


def _image(element: Element, classes: ClassNames, entry: Entry) -> AnnotatedImage:
    name = element.get("name", "").replace("\\", "/")
    if not name:
        raise Refused(f"{entry}: image {brief(element.get('id'))} has no name. Export it again.")
    image = AnnotatedImage(name, split=split_named(element.get("subset", "").strip()))
    try:
        width, height = image_size(_number(element, "width", "0"), _number(element, "height", "0"))
        tags = [child.get("label", "") for child in element if child.tag == "tag"]
        drawn = [child for child in element if child.tag != "tag"]
        drawn.sort(key=lambda child: _number(child, "z_order", "0"))
        regions = [
            replace(_region(child, width, height), group=_number(child, "group_id", "0") or None) for child in drawn
        ]
        instances = to_instances(regions, tags, classes, width, height)
    except Refused as error:
        return replace(image, fault=f"{entry}, image {brief(name)}: {error}")
    return replace(image, width=width, height=height, instances=instances)


def _region(element: Element, width: int, height: int) -> Region:
    label = element.get("label", "")
    degrees = _number(element, "rotation", "0")
    match element.tag:
        case "box":
            left, top, right, bottom = (_number(element, side) for side in ("xtl", "ytl", "xbr", "ybr"))
            return Region.turned(label, outlines.box_between((left, top), (right, bottom)), degrees)
        case "ellipse":
            x, y, radius_x, radius_y = (_number(element, key) for key in ("cx", "cy", "rx", "ry"))
            return Region.outlined(label, outlines.ellipse((x, y), radius_x, radius_y, degrees))
        case "polygon":
            return Region.outlined(label, outlines.polygon(_points(element)))
        case "polyline":
            return Region.outlined(label, outlines.stroke(_points(element)))
        case "points":
            return Region.outlined(label, outlines.dots(_points(element)))
        case "mask":
            return Region.outlined(label, _mask(element, width, height))
    raise Refused(f"a <{brief(element.tag)}> marks no area of the image. Draw a box, polygon, ellipse or mask instead.")


def _mask(element: Element, width: int, height: int) -> Rle:
    """The runs cover the mask's own box, row by row, and begin with background."""
    left, top, across, down = (round(_number(element, key)) for key in ("left", "top", "width", "height"))
    runs = [round(_finite(run, "a mask's rle")) for run in element.get("rle", "").split(",")]
    if min(across, down, *runs) < 0 or sum(runs) != across * down or not 0 < across * down <= limits.PIXELS:
        raise Refused(f"a mask's runs do not fill its box of {across}×{down} pixels. Export it again.")
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(down, across)
    return outlines.mask_from_patch(patch, left, top, width, height)


def _points(element: Element) -> list[outlines.Point]:
    pairs = [pair.partition(",") for pair in element.get("points", "").split(";") if pair.strip()]
    what = f"a point of a <{element.tag}>"
    return [(_finite(x, what), _finite(y, what)) for x, _, y in pairs]


def _number(element: Element, attribute: str, default: str = "") -> float:
    return _finite(element.get(attribute) or default, f"the {attribute} of a <{brief(element.tag)}>")


def _finite(text: str, what: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise Refused(f"{what} is “{brief(text.strip())}”, which is not a finite number.")
    return value


FORMAT = CollectionFormat(name="cvat", title="CVAT", recognises=recognises, read=read, yields_to_masks=True)
