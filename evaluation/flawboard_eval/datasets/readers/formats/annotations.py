"""What a label file says, in one form for every format. Each module in `formats/` reads its files into this."""

from collections.abc import Callable
from dataclasses import dataclass, field

from flawboard_eval.datasets.model import Instance

type SizeOf = Callable[[str], tuple[int, int] | None]  # Width and height by name; None if there is no such image.


@dataclass(frozen=True)
class AnnotatedImage:
    name: str  # The path or name that the file gives it. Empty where the file's own name is all there is.
    width: int = 0  # 0 where the file does not say.
    height: int = 0
    instances: list[Instance] | None = None  # `category` is an index into the file's classes. None: not labelled.
    id: int | str | None = None  # COCO's image id.
    split: str | None = None  # Where the file says so.
    fault: str = ""  # Why its labels cannot be read, if they cannot.


@dataclass(frozen=True)
class Annotations:
    images: list[AnnotatedImage]
    classes: list[str]  # In the file's own order.
    class_ids: list[int] | None = None  # Where the format numbers its classes.
    undeclared: frozenset[int] = frozenset()  # The indices of classes that labels use and the file does not declare.
    unused_parents: list[str] = field(default_factory=list)  # Left out of `classes`.
    orphans: list[str] = field(default_factory=list)  # Labels of images that the file does not list.


@dataclass(frozen=True)
class ListedImage:
    """A row of a table that sorts images into good and defective, and names their masks."""

    path: str  # As the table gives it.
    name: str
    kind: str | None  # None: defect-free.
    mask: str = ""
    subset: str = ""
    split: str | None = None
    row: str = ""  # Where the table says so, for messages.
