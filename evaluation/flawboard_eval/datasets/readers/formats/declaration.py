"""What a format of label files declares about itself. Each module beside this one ends with such a `FORMAT`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from flawboard_eval.datasets.readers.formats.annotations import Annotations, ListedImage, SizeOf
from flawboard_eval.io.tree import Entry


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelFormat:
    """Declare one of the subclasses, by what one file of the format holds."""

    one_file_per_image: ClassVar[bool] = False

    name: str  # Its key under `labels` in a layout file.
    title: str  # What reports call it.
    recognises: Callable[[Entry], bool]  # It is asked of every file that is no picture, so it looks at the name first.
    takes_masks: bool = False  # Mask pictures add outlines to its labels. Otherwise they are left out.
    yields_to_masks: bool = False  # People make their masks from it, so where there are both, the masks count.


@dataclass(frozen=True, kw_only=True, eq=False)
class PerImageFormat(LabelFormat):
    """A file holds the defects of one photo, and is named after it."""

    one_file_per_image = True

    read: Callable[[Entry], Annotations]


@dataclass(frozen=True, kw_only=True, eq=False)
class CollectionFormat(LabelFormat):
    """A file holds the defects of many photos, and names them."""

    read: Callable[[Entry, SizeOf], Annotations]
    omits_good_photos: bool = False  # Then a photo beside those that it lists is defect-free, and not unlabelled.
    merges_defects: bool = False  # One shape holds all of a class's defects, as in a label map.
    numbers_classes: bool = False  # It calls them `class 1` and so on, and a class list gives their names.
    also_for_submissions: bool = False  # A contest ships a sample submission in it, which is no truth.


@dataclass(frozen=True, kw_only=True, eq=False)
class ListingFormat(LabelFormat):
    """A file sorts photos into good and defective, and names their masks."""

    read: Callable[[Entry], list[ListedImage]]
