"""Label Studio's exports JSON and JSON-MIN: a list of tasks, with coordinates in percent of the image's size."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from flawboard_eval.datasets.readers.formats import brush, outlines
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations, SizeOf
from flawboard_eval.datasets.readers.formats.declaration import CollectionFormat
from flawboard_eval.datasets.readers.formats.regions import ClassNames, Region, image_size, to_instances
from flawboard_eval.io import jsons
from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts it before the name of each uploaded file.
UPLOADED = re.compile(r"(^|/)upload/(\d+/)?[^/]+$")
FULL_KEYS = re.compile(rb'"(annotations|completions)"\s*:\s*\[')
MINIMAL_KEYS = re.compile(rb'"(annotation_id|original_width)"\s*:')

type Record = dict[str, object]  # Each project names its own fields.


class Value(msgspec.Struct):
    """One region or one choice. Which of the fields it has says what it is."""

    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = msgspec.field(default=None, name="radiusX")
    radius_y: float | None = msgspec.field(default=None, name="radiusY")
    rotation: float | None = None
    points: list[tuple[float, float]] | None = None
    rle: list[int] | None = None
    original_width: float | None = None
    original_height: float | None = None
    rectanglelabels: list[str] | None = None
    polygonlabels: list[str] | None = None
    ellipselabels: list[str] | None = None
    brushlabels: list[str] | None = None
    keypointlabels: list[str] | None = None
    labels: list[str] | None = None
    choices: list[str] | None = None

    @property
    def label_lists(self) -> list[list[str]]:
        drawn = (self.rectanglelabels, self.polygonlabels, self.ellipselabels, self.brushlabels, self.keypointlabels)
        return [names for names in (*drawn, self.labels) if names is not None]

    @property
    def geometry(self) -> Hashable:
        """Equal for the results that describe one region, such as its rectangle and its label."""
        sides = (self.x, self.y, self.width, self.height, self.radius_x, self.radius_y, self.rotation)
        return (*sides, tuple(self.points or ()), tuple(self.rle or ()))


class Result(msgspec.Struct):
    value: Value | None = None  # A relation between regions has none.
    from_name: str = ""
    original_width: float | None = None
    original_height: float | None = None


class Annotation(msgspec.Struct):
    result: list[Result] | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None
    ground_truth: bool | None = None
    created_at: str | None = None
    updated_at: str | None = None


class Task(msgspec.Struct):
    data: Record
    annotations: list[Annotation] = []
    completions: list[Annotation] = []  # Their name before Label Studio 1.0.


def recognises(entry: Entry) -> bool:
    raw = jsons.peek(entry)
    if jsons.first_token(raw) != b"[":
        return False
    return bool((raw.find(b'"data"') >= 0 and FULL_KEYS.search(raw)) or MINIMAL_KEYS.search(raw))


def read(entry: Entry, size_of: SizeOf) -> Annotations:
    """`size_of` tells which of its possible names an uploaded image has here."""
    by_path: dict[str, list[Annotation]] = {}
    records = jsons.decode(jsons.read_json(entry), list[Record], entry)
    for number, record in enumerate(records, 1):
        source = f"{entry}, task {brief(record.get('id', number))}"
        is_full = isinstance(record.get("data"), dict)
        task = jsons.convert(record, Task, source) if is_full else _from_minimal(record, source)
        by_path.setdefault(_address(task.data, source), []).extend(task.annotations + task.completions)
    classes = ClassNames()
    names = _names(list(by_path), size_of)
    images = [_image(name, done, classes, entry) for name, done in zip(names, by_path.values(), strict=True)]
    return Annotations(images, classes.names)


def _from_minimal(record: Record, source: str) -> Task:
    """JSON-MIN has a record for each annotation, in which a list of regions lies beside the task's own data."""
    results = []
    for tag, content in record.items():
        for item in content if isinstance(content, list) else ():
            if isinstance(item, dict) and "original_width" in item:
                value = jsons.convert(item, Value, source)
                results.append(Result(value, tag, value.original_width, value.original_height))
    if not results and not record.get("annotation_id"):
        return Task(record)
    if isinstance(choice := record.get("choice"), str):  # The name that Label Studio's templates give the tag.
        results.append(Result(Value(choices=[choice])))
    return Task(record, [Annotation(results, updated_at=str(record.get("updated_at") or ""))])


def _address(data: Record, source: str) -> str:
    """Where the task's image lies: the field `image`, or else the first that names a picture."""
    texts = [text for text in (data.get("image"), *data.values()) if isinstance(text, str)]
    for text in texts:
        if _path(text).lower().endswith(PHOTO_SUFFIXES):
            return _path(text)
    raise Refused(f"{source} names no image file. Export a project that has one image in each task.")


def _path(address: str) -> str:
    """The file's path in an address such as /data/local-files/?d=line%201/a.jpg or s3://bucket/a.jpg."""
    if not address.startswith(("/data/", "http://", "https://")):
        return re.sub(r"^[\w-]+://[^/]*/", "", address).replace("\\", "/")
    try:
        parts = urlsplit(address)
    except ValueError:
        return address
    local = parse_qs(parts.query.replace("+", "%2B")).get("d")
    return (local[0] if local else unquote(parts.path)).replace("\\", "/").lstrip("/")


def _names(paths: list[str], size_of: SizeOf) -> list[str]:
    """Uploads get their own names back, unless only the prefix tells two of them apart."""
    stored = [path.rpartition("/")[2] if UPLOADED.search(path) else path for path in paths]
    own = [name if name == path else _before_upload(name, size_of) for name, path in zip(stored, paths, strict=True)]
    counts = Counter(own)
    return [name if counts[name] == 1 else prefixed for name, prefixed in zip(own, stored, strict=True)]


def _before_upload(stored: str, size_of: SizeOf) -> str:
    """An upload gains a prefix, and its spaces become underscores. The image may be here under either name."""
    plain = UPLOAD_PREFIX.sub("", stored)
    return next((name for name in (stored, plain, plain.replace("_", " ")) if size_of(name)), plain)


def _image(name: str, annotations: list[Annotation], classes: ClassNames, entry: Entry) -> AnnotatedImage:
    finished = [annotation for annotation in annotations if not (annotation.was_cancelled or annotation.skipped)]
    if not finished:
        return AnnotatedImage(name)
    results = max(reversed(finished), key=_authority).result or []
    try:
        sizes = [image_size(result.original_width, result.original_height) for result in results]
        width, height = max(sizes, default=(0, 0))
        regions, tags = _regions(results, width, height)
        return AnnotatedImage(name, width, height, to_instances(regions, tags, classes, width, height))
    except Refused as error:
        return AnnotatedImage(name, fault=f"{entry}, image {brief(name)}: {error}")


def _authority(annotation: Annotation) -> tuple[bool, str]:
    """Of several annotations of one image, the one marked as ground truth counts, or else the latest."""
    return bool(annotation.ground_truth), annotation.updated_at or annotation.created_at or ""


def _regions(results: list[Result], width: int, height: int) -> tuple[list[Region], list[str]]:
    """The regions, and the choices that were made for the whole image."""
    by_geometry: dict[Hashable, list[tuple[str, Value]]] = {}
    tags = []
    for result in results:
        value = result.value
        if value is None:
            continue
        if value.x is not None or value.points is not None or value.rle is not None:
            by_geometry.setdefault(value.geometry, []).append((result.from_name, value))
        elif value.label_lists or (result.original_width and value.choices is None):
            raise Refused(f"the tag “{brief(result.from_name)}” drew no rectangle, polygon, ellipse or brush mask.")
        else:
            tags += value.choices or []
    regions = []
    for described in by_geometry.values():
        region = _region(described[0][1], width, height)
        regions += [replace(region, label=label) for label in _labels(described)]
    return regions, tags


def _labels(described: list[tuple[str, Value]]) -> list[str]:
    """A region's labels. A project without any names its regions by a choice, or has one class: the tag's name."""
    lists = [names for _, value in described for names in value.label_lists]
    if lists:
        return list(dict.fromkeys(name for names in lists for name in names)) or [""]
    return [choice for _, value in described for choice in value.choices or ()][:1] or [described[0][0]]


def _region(value: Value, width: int, height: int) -> Region:
    if not width:
        raise Refused("its regions lack original_width and original_height. Open the task, update it and export again.")
    if value.rle is not None:
        return Region.outlined(
            "", outlines.mask_from_patch(brush.decode(value.rle, width, height), 0, 0, width, height)
        )

    def pixels(across: float, down: float) -> outlines.Point:
        return round(across * width / 100, 9), round(down * height / 100, 9)

    if value.points is not None:
        return Region.outlined("", outlines.polygon([pixels(*point) for point in value.points]))
    if value.x is None or value.y is None:
        raise Refused("a region lacks x or y. Draw it again.")
    anchor = pixels(value.x, value.y)
    degrees = value.rotation or 0
    if value.radius_x is not None and value.radius_y is not None:
        return Region.outlined("", outlines.ellipse(anchor, *pixels(value.radius_x, value.radius_y), degrees))
    if value.width is None or value.height is None:  # A keypoint.
        return Region.outlined("", outlines.dots([anchor]))
    box = outlines.box_between(anchor, pixels(value.x + value.width, value.y + value.height))
    return Region.turned("", box, degrees, pivot=anchor)


FORMAT = CollectionFormat(
    name="label-studio", title="Label Studio", recognises=recognises, read=read, yields_to_masks=True
)
