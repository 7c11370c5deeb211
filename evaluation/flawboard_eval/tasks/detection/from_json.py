"""Predictions from COCO results JSON, Ultralytics' predictions.json, or a whole COCO dataset file."""

import re
import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count, starmap
from typing import Any, Literal

import msgspec
import numpy as np

from flawboard_eval.io import jsons
from flawboard_eval.io.coco_records import CocoCategory, CocoImage, Id, Segmentation, plain_id
from flawboard_eval.io.geometry import Box
from flawboard_eval.io.text import require_no_fence
from flawboard_eval.io.tree import Buffer
from flawboard_eval.refusals import Faults, Refused, brief
from flawboard_eval.scoring.readers.rows import ClassKey, ImageKey
from flawboard_eval.tasks.detection.records import Records, Shapes


class Result(msgspec.Struct, kw_only=True, gc=False):
    image_id: Id | None = None
    file_name: str | None = None
    category_id: Id | None = None
    score: float | None = None


class BoxResult(Result, gc=False):
    bbox: Box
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

PACK_BOX = struct.Struct("4d").pack


def read(raw: Buffer, source: str, subset: int | None, masks: bool) -> Records:
    if jsons.first_token(raw) == b"[":
        return _records(_slices(raw, source, masks), source, subset, scores_needed=True)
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
        document = jsons.decode(raw, dict[str, object], source)
        annotations = jsons.respell(document.get("annotations"))
        whole = jsons.convert(document | {"annotations": msgspec.Raw()}, WholeFile, source)
    if jsons.first_token(annotations) != b"[":
        raise Refused(f"{source}: `annotations` must be a list of predictions.")
    records = _records(_slices(annotations, source, masks), source, subset, scores_needed=False)
    return _by_names(records, whole)


def from_dicts(values: Sequence[object], source: str, masks: bool) -> Records:
    faults = Faults()
    first = values[0] if values and isinstance(values[0], dict) else {}
    shape = _result_type(masks, [key for key, value in first.items() if isinstance(value, str)])
    results = jsons.convert_each(values, shape, source, faults)
    faults.raise_any()
    return _records([results], source, None, scores_needed=True)


def _slices(raw: Buffer, source: str, masks: bool) -> Iterable[list[Result]]:
    keys = {key.decode() for key in TEXT_UNDER_KEY.findall(raw[: jsons.SLICE_BYTES])}
    return jsons.decode_list(raw, _result_type(masks, keys), source)


def _result_type(masks: bool, text_keys: Collection[str]) -> type[Result]:
    """With a field for the class's name only where the first records have one, so that other files cost no more."""
    shape = MaskResult if masks else BoxResult
    name_key = next((key for key in NAME_KEYS if key in text_keys), None)
    return shape if name_key is None else _with_name(shape, name_key)


@cache
def _with_name(shape: type[Result], key: str) -> type[Result]:
    field = ("name", object, msgspec.field(default=None, name=key))
    named = msgspec.defstruct(shape.__name__, [field], bases=(shape,), kw_only=True, gc=False)
    assert issubclass(named, Result)
    return named


class _Columns:
    """Gathers records a slice at a time. Every step here is done for each of a million records, so none is spare."""

    def __init__(self) -> None:
        self.count = 0
        self.unscored: list[int] = []  # Records.
        # Each distinct spelling gets the next number. A pair is made only where a record gives a name too.
        self.image_codes: dict[Id | tuple[str, Id | None] | None, int] = defaultdict(count().__next__)
        self.class_codes: dict[Id | tuple[Id | None, str | None] | None, int] = defaultdict(count().__next__)
        self.images = bytearray()  # int32
        self.classes = bytearray()  # int32
        self.scores = bytearray()  # float64
        self.boxes = bytearray()  # float64, four for each record
        self.shapes: list[Shapes] = []

    def add(self, results: list[Any]) -> None:
        """They all have one type, which `_result_type` may have made."""
        self._add_images(results)
        self._add_classes(results)
        self._add_scores(results)
        if isinstance(results[0], BoxResult):
            self.boxes += b"".join(starmap(PACK_BOX, [result.bbox for result in results]))
        else:
            self.shapes.append(Shapes.of([result.segmentation for result in results]))
        self.count += len(results)

    def _add_images(self, results: list[Result]) -> None:
        code_of = self.image_codes
        codes = [
            code_of[result.image_id if result.file_name is None else (result.file_name, result.image_id)]
            for result in results
        ]
        self.images += struct.pack(f"{len(codes)}i", *codes)

    def _add_classes(self, results: list[Any]) -> None:
        code_of = self.class_codes
        if hasattr(results[0], "name"):
            names = [result.name if isinstance(result.name, str) else None for result in results]
            codes = [code_of[result.category_id, name] for result, name in zip(results, names, strict=True)]
        else:
            codes = [code_of[result.category_id] for result in results]
        self.classes += struct.pack(f"{len(codes)}i", *codes)

    def _add_scores(self, results: list[Result]) -> None:
        scores = [result.score for result in results]
        try:
            self.scores += struct.pack(f"{len(scores)}d", *scores)
        except struct.error:
            self.unscored += [self.count + at for at, score in enumerate(scores) if score is None]
            self.scores += struct.pack(f"{len(scores)}d", *(1.0 if score is None else score for score in scores))


def _records(slices: Iterable[list[Result]], source: str, subset: int | None, scores_needed: bool) -> Records:
    columns = _Columns()
    for results in slices:
        if results:
            columns.add(results)
    unscored = columns.unscored
    if unscored and (scores_needed or len(unscored) < columns.count):
        others = f", nor in {len(unscored) - 1:,} more" if len(unscored) > 1 else ""
        raise Refused(f"{source}, record {unscored[0] + 1}: there is no `score`{others}. Give each its confidence.")
    image_keys: list[ImageKey] = [
        (key[0], key[1], subset) if isinstance(key, tuple) else (None, key, subset) for key in columns.image_codes
    ]
    class_keys = [_class_key(*key) if isinstance(key, tuple) else _class_key(key) for key in columns.class_codes]
    if _is_from_ultralytics(image_keys):  # Its category_id is the index plus 1.
        class_keys = [replace(key, index=key.id - 1) if isinstance(key.id, int) else key for key in class_keys]
    return Records(
        source=source,
        place=lambda record: f"{source}, record {record + 1}",
        image=np.frombuffer(columns.images, np.int32),
        image_keys=image_keys,
        category=np.frombuffer(columns.classes, np.int32),
        class_keys=class_keys,
        score=np.frombuffer(columns.scores, np.float64),
        box=np.frombuffer(columns.boxes, np.float64).reshape(-1, 4) if columns.boxes else None,
        shapes=Shapes.joined(columns.shapes) if columns.shapes else None,
        warnings=[f"{source} has no scores, so each prediction was given 1."] if unscored else [],
    )


def _class_key(id: Id | None, name: str | None = None) -> ClassKey:
    return ClassKey(id=None if id is None else plain_id(id), name=name)


def _is_from_ultralytics(image_keys: list[ImageKey]) -> bool:
    """It is known by an image_id that is the stem of its file_name."""
    return all(
        isinstance(name, str) and id is not None and plain_id(id) == plain_id(name.rpartition(".")[0])
        for name, id, _ in image_keys
    )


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
