"""Pascal VOC: one XML file of boxes for each image."""

import math
import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from flawboard_eval import limits
from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations
from flawboard_eval.datasets.readers.formats.declaration import PerImageFormat
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

ROOT = re.compile(rb"<annotation\b")  # CVAT's own XML has <annotations>.
BLANK = b"\0\t\n\r \xef\xbb\xbf\xfe\xff"  # Spaces and byte-order marks.


def recognises(entry: Entry) -> bool:
    """An empty file counts, so that its image is not taken for an unlabelled one."""
    if entry.suffix != ".xml":
        return False
    raw = entry.read().replace(b"\0", b"")  # UTF-16 spells ASCII with a zero beside each letter.
    return bool(ROOT.search(raw)) or not raw.strip(BLANK)


def read(entry: Entry) -> Annotations:
    if not entry.read().strip(BLANK):
        raise Refused(f"{entry} is empty. Label its image again; a defect-free one has an XML file with no <object>.")
    try:
        root = ElementTree.fromstring(entry.text().strip())
        width, height = (int(_number(root, f"size/{side}", "0")) for side in ("width", "height"))
        if min(width, height) < 0 or width * height > limits.PIXELS:
            raise ValueError(f"the size {width}×{height} is past the limit of {limits.PIXELS:,} pixels")
        objects = root.findall("object")
        classes = list(dict.fromkeys(map(_name, objects)))
        instances = [_instance(element, classes.index(_name(element))) for element in objects]
    except (ParseError, ValueError) as error:
        raise Refused(f"{entry} is not Pascal VOC: {brief(error)}.") from error
    return Annotations([AnnotatedImage(root.findtext("filename", "").strip(), width, height, instances)], classes)


def _name(element: Element) -> str:
    name = element.findtext("name", "").strip()
    if not name:
        raise ValueError("an object has no name")
    return name


def _instance(element: Element, category: int) -> Instance:
    left, right = sorted(_number(element, f"bndbox/{side}") for side in ("xmin", "xmax"))
    top, bottom = sorted(_number(element, f"bndbox/{side}") for side in ("ymin", "ymax"))
    # VOC counts pixels from 1 and includes the last. Tools that write 0 mean the border too.
    left, top = (edge - 1 if edge >= 1 else min(edge, 0.0) for edge in (left, top))
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return Instance(category, (left, top, right - left, bottom - top), difficult=difficult)


def _number(element: Element, path: str, default: str = "") -> float:
    text = element.findtext(path, "").strip() or default
    if not text or not math.isfinite(value := float(text.replace(",", "."))):
        raise ValueError(f"<{path}> is missing or not a finite number")
    return value


FORMAT = PerImageFormat(name="voc", title="Pascal VOC", recognises=recognises, read=read, takes_masks=True)
