"""Predictions from COCO results JSON, Ultralytics' predictions.json, or a whole COCO dataset file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from itertools import count
from struct import pack
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.io import jsons
from flawboard_eval.io.coco_records import CocoCategory, CocoImage, Id, Segmentation, plain_id
from flawboard_eval.io.text import require_no_fence
from flawboard_eval.io.tree import Buffer
from flawboard_eval.refusals import Faults, Refused, brief
from flawboard_eval.scoring.readers.rows import ClassKey
from flawboard_eval.tasks.detection.records import Records, Shapes


class Bbox(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    x: float
    y: float
    width: float
    height: float


class Result(msgspec.Struct, kw_only=True, gc=False):
    image_id: Id | None = None
    file_name: str | None = None
    category_id: Id | None = None
    score: float | None = None


class BoxResult(Result, gc=False):
    bbox: Bbox
    bbox_mode: Literal[1] = 1  # Detectron2's other modes are not x, y, width, height.


class MaskResult(Result, gc=False):
    segmentation: Segmentation


class WholeFile(msgspec.Struct):
    annotations: msgspec.Raw
    images: list[CocoImage] = []
    categories: list[CocoCategory] = []


# The keys under which tools put a class's name beside its number, the plainest first.
NAME_KEYS = ("category_name", "class_name", "category", "class", "label", "name")
TEXT_UNDER_KEY = re.compile(rb'"(\w+)"\s*:\s*"')

# MessagePack spells every float as a tag and eight bytes, so a list of them is an array that numpy can read in place.
PACKED_FLOAT = np.dtype([("tag", "u1"), ("value", ">f8")])
PACKED_BOX = np.dtype([("tag", "u1"), ("sides", PACKED_FLOAT, 4)])


def read(raw: Buffer, source: str, subset: int | None, masks: bool) -> Records:
    if jsons.first_token(raw) == b"[":
        return _columns(_slices(raw, source, masks), source, subset, scores_needed=True)
    if not jsons.has_key(raw, "annotations"):
        require_no_fence(raw, source)
        if not jsons.first_token(raw):
            raise Refused(f"{source} is empty. Write it again; if the model found nothing, write [].")
        raise Refused(
            f"{source} is not a JSON list of predictions; it begins “{brief(raw[:40].decode(errors='replace'))}”. "
            f'Write [{{"image_id": …, "category_id": …, "{"segmentation" if masks else "bbox"}": …, "score": …}}, …].'
        )
    try:
        whole = msgspec.json.decode(raw, type=WholeFile, strict=False)
        annotations = bytes(whole.annotations)
    except jsons.MALFORMED:
        document = jsons.decode(raw, dict[str, Any], source)
        annotations = jsons.respell(document.get("annotations"))
        whole = jsons.convert(document | {"annotations": msgspec.Raw()}, WholeFile, source)
    if jsons.first_token(annotations) != b"[":
        raise Refused(f"{source}: `annotations` must be a list of predictions.")
    records = _columns(_slices(annotations, source, masks), source, subset, scores_needed=False)
    return _by_names(records, whole)


def from_dicts(values: list[Any], source: str, masks: bool) -> Records:
    faults = Faults()
    first = values[0] if values and isinstance(values[0], dict) else {}
    shape = _result_type(masks, [key for key, value in first.items() if isinstance(value, str)])
    results = jsons.convert_each(values, shape, source, faults)
    faults.raise_any()
    return _columns([results], source, None, scores_needed=True)


def _slices(raw: Buffer, source: str, masks: bool) -> Iterable[list[Any]]:
    keys = {key.decode() for key in TEXT_UNDER_KEY.findall(raw[: jsons.SLICE_BYTES])}
    return jsons.decode_list(raw, _result_type(masks, keys), source)


def _result_type(masks: bool, text_keys: Collection[str]) -> type[Result]:
    """With a field for the class's name only where the first records have one, so that other files cost no more."""
    shape = MaskResult if masks else BoxResult
    name_key = next((key for key in NAME_KEYS if key in text_keys), None)
    return shape if name_key is None else _with_name(shape, name_key)


@cache
def _with_name(shape: type[Result], key: str) -> Any:
    field = ("name", object, msgspec.field(default=None, name=key))
    return msgspec.defstruct(shape.__name__, [field], bases=(shape,), kw_only=True, gc=False)


def _columns(slices: Iterable[list[Any]], source: str, subset: int | None, scores_needed: bool) -> Records:
    image_codes: dict[Any, int] = defaultdict(count().__next__)
    class_codes: dict[Any, int] = defaultdict(count().__next__)
    images, classes, scores, boxes, shapes = [], [], [], [], []
    encode, done, unscored = msgspec.msgpack.Encoder().encode, 0, []
    for results in slices:
        if not (size := len(results)):
            continue
        keys = [
            image_codes[result.image_id if result.file_name is None else (result.file_name, result.image_id)]
            for result in results
        ]
        images.append(pack(f"{size}i", *keys))
        if hasattr(results[0], "name"):
            names = [result.name if isinstance(result.name, str) else None for result in results]
            keys = [class_codes[result.category_id, name] for result, name in zip(results, names, strict=True)]
        else:
            keys = [class_codes[result.category_id] for result in results]
        classes.append(pack(f"{size}i", *keys))
        packed = encode([result.score for result in results])
        if len(packed) < size * PACKED_FLOAT.itemsize:  # A missing score takes one byte instead of nine.
            unscored += [done + at for at, result in enumerate(results) if result.score is None]
            packed = encode([1.0 if result.score is None else result.score for result in results])
        scores.append(_items(packed, PACKED_FLOAT, size)["value"])
        if isinstance(results[0], BoxResult):
            boxes.append(_items(encode([result.bbox for result in results]), PACKED_BOX, size)["sides"]["value"])
        else:
            shapes.append(Shapes.of([result.segmentation for result in results]))
        done += size
    if unscored and (scores_needed or len(unscored) < done):
        others = f", nor in {len(unscored) - 1:,} more" if len(unscored) > 1 else ""
        raise Refused(f"{source}, record {unscored[0] + 1}: there is no `score`{others}. Give each its confidence.")
    image_keys = [(key[0], key[1], subset) if isinstance(key, tuple) else (None, key, subset) for key in image_codes]
    return Records(
        source,
        lambda record: f"{source}, record {record + 1}",
        np.frombuffer(b"".join(images), np.int32).copy(),
        image_keys,
        np.frombuffer(b"".join(classes), np.int32).copy(),
        _class_keys(list(class_codes), image_keys),
        np.concatenate([np.zeros(0), *scores], dtype=np.float64),
        np.concatenate(boxes, dtype=np.float64) if boxes else None,
        Shapes.joined(shapes) if shapes else None,
        [f"{source} has no scores, so each prediction was given 1."] if unscored else [],
    )


def _items(packed: bytes, item: np.dtype[Any], size: int) -> NDArray[Any]:
    """The items of a packed list, which follow its header."""
    return np.frombuffer(packed, item, size, len(packed) - size * item.itemsize)


def _class_keys(values: list[Any], image_keys: list[tuple[Any, Any, int | None]]) -> list[ClassKey]:
    """Ultralytics is known by an image_id that is the stem of its file_name. Its category_id is the index plus 1."""
    pairs = [value if isinstance(value, tuple) else (value, None) for value in values]
    keys = [ClassKey(id=None if id is None else plain_id(id), name=name) for id, name in pairs]
    ultralytics = all(
        name is not None and id is not None and plain_id(id) == plain_id(name.rpartition(".")[0])
        for name, id, _ in image_keys
    )
    return [replace(key, index=key.id - 1) if ultralytics and isinstance(key.id, int) else key for key in keys]


def _by_names(records: Records, whole: WholeFile) -> Records:
    """A dataset file has ids of its own, which mean only what its tables say."""
    files = {plain_id(image.id): image.file_name for image in whole.images}
    names: dict[Id | None, Id | None] = {category.id: category.name for category in whole.categories}
    if len(files) < len(whole.images) or len(names) < len(whole.categories):
        raise Refused(f"{records.source}: two images or two categories have the same id. Give each its own.")
    image_keys = []
    for name, id, subset in records.image_keys:
        if files and name is None and (id is None or plain_id(id) not in files):
            raise Refused(f"{records.source}: an annotation has image_id {brief(id)}, which `images` does not list.")
        image_keys.append((name or (None if id is None else files.get(plain_id(id))), id, subset))
    for key in records.class_keys:
        if names and key.id not in names:
            raise Refused(f"{records.source}: category_id {brief(key.id)} is not listed in its own `categories`.")
    class_keys = [key if names.get(key.id) is None else ClassKey(name=names[key.id]) for key in records.class_keys]
    return replace(records, image_keys=image_keys, class_keys=class_keys)
