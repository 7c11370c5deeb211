"""Real-IAD's JSON, one file for each product. A view is good where its part's defect cannot be seen in it."""

import msgspec

from flawboard_eval.datasets.readers.formats.annotations import ListedImage
from flawboard_eval.datasets.readers.formats.declaration import ListingFormat
from flawboard_eval.io import jsons
from flawboard_eval.io.names import under
from flawboard_eval.io.tree import Entry


class Meta(msgspec.Struct):
    prefix: str = ""  # The product's folder.
    normal_class: str = "OK"


class View(msgspec.Struct):
    image_path: str
    anomaly_class: str
    mask_path: str | None = None


class Document(msgspec.Struct):
    meta: Meta = msgspec.field(default_factory=Meta)
    train: list[View] = []
    val: list[View] = []
    test: list[View] = []


def recognises(entry: Entry) -> bool:
    if entry.suffix != ".json":
        return False
    raw = jsons.read_json(entry)
    return jsons.has_key(raw, "anomaly_class") and jsons.has_key(raw, "image_path")


def read(entry: Entry) -> list[ListedImage]:
    document = jsons.decode(jsons.read_json(entry), Document, entry)
    product = document.meta.prefix.strip("/") or entry.stem
    return [
        ListedImage(
            path=under(product, view.image_path),
            name=view.image_path.replace("\\", "/"),
            kind=None if view.anomaly_class == document.meta.normal_class else view.anomaly_class,
            mask=under(product, view.mask_path) if view.mask_path else "",
            subset=product,
            split=split,
            row=f"{entry}, {split} record {number}",
        )
        for split, views in (("train", document.train), ("val", document.val), ("test", document.test))
        for number, view in enumerate(views, 1)
    ]


FORMAT = ListingFormat(name="real-iad", title="Real-IAD", recognises=recognises, read=read)
